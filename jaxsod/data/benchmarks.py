"""The table of benchmarks."""

import dataclasses
import re


@dataclasses.dataclass(frozen=True)
class Archive:
    url: str
    sha256: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclasses.dataclass(frozen=True)
class Benchmark:
    title: str
    authors: str
    size: int
    photos: str  # folders, as the official archives unpack
    masks: str
    archives: tuple[Archive, ...] = ()
    by_hand: str | None = None  # how to get it, when it cannot be downloaded
    aliases: tuple[str, ...] = ()  # names of its folder besides the title
    collections: tuple[str, ...] = ()  # names of archives that hold it beside other sets
    for_training: bool = False  # the field trains on it, and tests on the others
    folds: int = 0  # for the splits "fold0-train", "fold0-test" and so on
    train_size: int = 0  # for the splits "train" and "test"
    in_a_test_set: tuple[str, ...] = ()  # photos that training must leave out


_DUTS = "https://saliencydetection.net/duts/download"
_OMRON = "https://saliencydetection.net/dut-omron/download"
_ECSSD = "https://www.cse.cuhk.edu.hk/leojia/projects/hsaliency/data/ECSSD"
_ICOSEG = "http://chenlab.ece.cornell.edu/projects/touch-coseg"

BENCHMARKS = {
    "duts_tr": Benchmark(
        "DUTS-TR",
        "Wang et al., 2017",
        10_553,
        "DUTS-TR-Image",
        "DUTS-TR-Mask",
        (
            Archive(
                f"{_DUTS}/DUTS-TR.zip",
                "ce61e023c8f59d022b4d46981cf16813b83d089242e6489a45630d83962ea058",
            ),
        ),
        for_training=True,
        in_a_test_set=("ILSVRC2014_train_00019441",),  # DUTS-TE's ILSVRC2013_test_00005864
    ),
    "duts_te": Benchmark(
        "DUTS-TE",
        "Wang et al., 2017",
        5_019,
        "DUTS-TE-Image",
        "DUTS-TE-Mask",
        (
            Archive(
                f"{_DUTS}/DUTS-TE.zip",
                "d9905c33307e1d35c397604a701ed87f019acf060033076eec633f13a2eb8104",
            ),
        ),
    ),
    "ecssd": Benchmark(
        "ECSSD",
        "Shi et al., 2016",
        1_000,
        "images",
        "ground_truth_mask",
        (
            Archive(
                f"{_ECSSD}/images.zip",
                "7d5dce1a21c6d82e2f9617c00ad7eae2de5ded9320e8c59a01b4c731d210ea47",
            ),
            Archive(
                f"{_ECSSD}/ground_truth_mask.zip",
                "dc0a9f11f2adee2737d95b28f9567a0a5de33f78743447c097ceb4d42f281a31",
            ),
        ),
        folds=10,
    ),
    "pascal_s": Benchmark(
        "PASCAL-S",
        "Li et al., 2014",
        850,
        "datasets/imgs/pascal",
        "datasets/masks/pascal",
        by_hand="Fetch salObj.zip from http://cbs.ic.gatech.edu/salobj/, or a repack of it",
        aliases=("salObj", "PASCAL"),
    ),
    "dut_omron": Benchmark(
        "DUT-OMRON",
        "Yang et al., 2013",
        5_168,
        "DUT-OMRON-image",
        "pixelwiseGT-new-PNG",
        (
            Archive(
                f"{_OMRON}/DUT-OMRON-image.zip",
                "217ac4ed3893a318c28639a1212fd7086f71c56f70dcf0d033c36d97b001f789",
            ),
            Archive(
                f"{_OMRON}/DUT-OMRON-gt-pixelwise.zip.zip",
                "8307bb97db7ab3b2eb2ea8004404d67a15d9e4086079e150db6811563d2ec8e3",
            ),
        ),
        aliases=("DUT-O", "DUTS-OMRON", "OMRON"),
    ),
    "hku_is": Benchmark(
        "HKU-IS",
        "Li and Yu, 2015",
        4_447,
        "HKU-IS/imgs",
        "HKU-IS/gt",
        by_hand="Fetch and unpack the RAR file of https://i.cs.hku.hk/~gbli/deep_saliency.html",
    ),
    "sod": Benchmark(
        "SOD",
        "Movahedi and Elder, 2010",
        300,
        "SOD/images",
        "SOD/masks",
        by_hand=(
            "Fetch a repack with photos and binary masks. The official files are only outlines: "
            "https://www.elderlab.yorku.ca/resources/salient-objects-dataset-sod/"
        ),
    ),
    "msra10k": Benchmark(
        "MSRA10K",
        "Cheng et al., 2015",
        10_000,
        "MSRA10K_Imgs_GT/Imgs",
        "MSRA10K_Imgs_GT/Imgs",
        (Archive("http://mftp.mmcheng.net/Data/MSRA10K_Imgs_GT.zip"),),
        aliases=("MSRA10K_Imgs_GT",),
        for_training=True,
        train_size=6_000,
    ),
    "icoseg": Benchmark(
        "iCoSeg",
        "Batra et al., 2010",
        643,
        "dataset_public/images",
        "dataset_public/ground_truth",
        (Archive(f"{_ICOSEG}/CMU_Cornell_iCoseg_dataset.zip"),),
        aliases=("CMU_Cornell_iCoseg_dataset",),
        train_size=450,
    ),
}
for _part, _size in ({"TR": 3_000, "VD": 470} | {f"TE{n}": 500 for n in (1, 2, 3, 4)}).items():
    BENCHMARKS[f"dis5k_{_part.lower()}"] = Benchmark(
        f"DIS-{_part}",
        "Qin et al., 2022",
        _size,
        f"DIS-{_part}/im",
        f"DIS-{_part}/gt",
        by_hand="Fetch DIS5K.zip from its authors, at https://github.com/xuebinqin/DIS",
        collections=("DIS5K",),
        for_training=_part == "TR",
    )
for _part, _word, _hrsod, _uhrsd in (("TR", "train", 1_610, 4_932), ("TE", "test", 400, 988)):
    BENCHMARKS[f"hrsod_{_part.lower()}"] = Benchmark(
        f"HRSOD-{_part}",
        "Zeng et al., 2019",
        _hrsod,
        f"HRSOD_{_word}",
        f"HRSOD_{_word}_mask",
        by_hand="Fetch HRSOD_release.zip from its authors, at https://github.com/yi94code/HRSOD",
        aliases=(f"HRSOD_{_word}",),
        collections=("HRSOD", "HRSOD_release"),
        for_training=_part == "TR",
    )
    BENCHMARKS[f"uhrsd_{_part.lower()}"] = Benchmark(
        f"UHRSD-{_part}",
        "Xie et al., 2022",
        _uhrsd,
        f"UHRSD_{_part}_2K/image",
        f"UHRSD_{_part}_2K/mask",
        by_hand="Fetch the 2K version from its authors, at https://github.com/iCVTEAM/PGNet",
        aliases=(f"UHRSD_{_part}_2K",),
        collections=("UHRSD", "UHRSD_2K"),
        for_training=_part == "TR",
    )


def squash(name: str) -> str:
    """Without case or punctuation, in which spellings of one set differ."""
    return re.sub(r"[\W_]", "", name.casefold())


_SPELLINGS = {
    squash(name): key
    for key, benchmark in BENCHMARKS.items()
    for name in (key, benchmark.title, *benchmark.aliases)
}


def tested(folder_name: str) -> str | None:
    """Like `named`, for a folder of results. There, "DUTS" can only be its test set."""
    name = re.sub(r"(test(set|ing)?|te)$", "", squash(folder_name))
    return named(folder_name) or named(f"{name}te") or named(name)


def named(folder_name: str) -> str | None:
    """The key of the benchmark that a folder or an archive is named after."""
    return _SPELLINGS.get(squash(folder_name))
