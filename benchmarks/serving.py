"""`jaxsod serve` with 8 clients, beside `jaxsod predict` on the same photos.

    python benchmarks/serving.py PHOTOS [--requests 2000] [--no-refine]

Every tenth request is bad. Rates leave out the time to start.
"""

import argparse
import http.client
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import jaxsod

CLIENTS, PHOTOS = 8, 200


def post(port: int, number: int, photos: list[bytes]) -> None:
    content, query, is_bad = photos[number % len(photos)], "output=cutout", number % 10 == 9
    if is_bad:
        content, query = [(content[:900], query), (b"text", query), (content, "crop=x")][number % 3]
    head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    connection.request("POST", f"/predict?{query}", head + content + b"\r\n--cut--\r\n", headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    assert response.status == (400 if is_bad else 200), response.status


def predicts_rate(paths: list[Path], refine: bool) -> float:
    def seconds(count: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            began = time.perf_counter()
            jaxsod.predict(paths[:count], out, output="cutout", refine=refine)
            return time.perf_counter() - began

    seconds(1)
    return (len(paths) - 1) / (seconds(len(paths)) - seconds(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--no-refine", dest="refine", action="store_false")
    arguments = parser.parse_args()
    paths = sorted(arguments.photos.iterdir())[:PHOTOS]
    photos, count = [path.read_bytes() for path in paths], arguments.requests
    command = [sys.executable, "-m", "jaxsod", "serve", "--port=0"]
    command += [] if arguments.refine else ["--no-refine"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(int(m[1]) for line in server.stdout if (m := re.search(r":(\d+)/$", line)))
            began, megabytes = time.perf_counter(), []
            with ThreadPoolExecutor(CLIENTS) as clients:
                for _ in clients.map(lambda number: post(port, number, photos), range(count)):
                    megabytes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
            rate = (count - count // 10) / (time.perf_counter() - began)
        finally:
            server.terminate()
    batch = predicts_rate(paths, arguments.refine)
    print(f"Cut-outs a second: serve {rate:.2f}, predict {batch:.2f}, ratio {rate / batch:.2f}")
    quarters = [max(megabytes[count * i // 4 : count * (i + 1) // 4]) for i in range(4)]
    print("The server's most memory in each quarter, in MB:", *map(round, quarters))


if __name__ == "__main__":
    main()
