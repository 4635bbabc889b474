"""Time and peak memory at a usual size and at ten times that.

    python benchmarks/growth.py [--model MODEL]

Pairs are tiny, so that what grows with their number shows. `benchmarks/scoring.py` covers `score`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from processes import measure

from jaxsod import images
from jaxsod.data.scenes import scene

OPEN = "from jaxsod.data.catalogue import Catalogue; pairs = Catalogue().open('.')"
PREPARE = f"{OPEN}; from jaxsod.training.inputs.records import Records; Records(pairs, 32)"


def write_pairs(folder: Path, count: int, sizes: list[tuple[int, int]]) -> None:
    for index, (kind, format) in enumerate((("images", "JPEG"), ("masks", "PNG"))):
        files = [
            images.encode(images.resize(scene(i)[index], *s), format) for i, s in enumerate(sizes)
        ]
        (folder / kind).mkdir()
        for i in range(count):
            (folder / kind / f"{i}.{format.lower()}").write_bytes(files[i % len(files)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="aanet_dino", help="for predict and evaluate")
    model = parser.parse_args().model
    jaxsod = [sys.executable, "-m", "jaxsod"]
    options = ["--model", Path(model).resolve() if Path(model).is_dir() else model, "--out=.out"]
    data = {"Pairing": [sys.executable, "-c", OPEN], "Preparing": [sys.executable, "-c", PREPARE]}
    network = {
        "predict": [*jaxsod, "predict", "images", "--overwrite", *options],
        "evaluate": [*jaxsod, "evaluate", "--data=.", "--no-report", *options],
    }
    mixed = [(150 + 37 * i % 550, 150 + 101 * i % 550) for i in range(50)]

    print("| Job | Images | Time | Peak memory |\n|---|--:|--:|--:|")
    for usual, sizes, jobs in ((10_000, [(32, 32)] * 10, data), (200, mixed, network)):
        for count in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as name:
                write_pairs(Path(name), count, sizes)
                own_cache = ["env", f"JAXSOD_CACHE={name}/.cache"] * (jobs is data)
                if jobs is network:
                    warm_up = [*jaxsod, "predict", "images/0.jpeg", *options]
                    measure(warm_up, Path(name))
                for job, command in jobs.items():
                    cost = measure([*own_cache, *command], Path(name))
                    row = f"{count:,} | {cost.seconds:.1f} s | {cost.megabytes:.0f} MB"
                    print(f"| {job} | {row} |", flush=True)


if __name__ == "__main__":
    main()
