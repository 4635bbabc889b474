import contextlib
import io
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from PIL import Image

from jaxsod import images
from jaxsod.data.scenes import scene

PHOTO, SCENERY = (images.encode(scene(seed)[0]) for seed in (10_003, 1))


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server, timeout=60, trust_env=False) as client:
        yield client


@contextlib.contextmanager
def begun(server, length):
    """A request whose body has not been sent."""
    address = urlsplit(server)
    with socket.create_connection((address.hostname, address.port), timeout=20) as connection:
        head = f"POST /predict HTTP/1.1\r\nHost: here\r\nContent-Length: {length}\r\n"
        connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
        yield connection


def wait_for_requests(client, count):
    deadline = time.monotonic() + 20
    while client.get("/health").json()["requests"] != count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_listens_on_this_machine_alone(server, client):
    assert urlsplit(server).hostname == "127.0.0.1"
    assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("", {"format": "png"}),
        ("output=cutout&format=webp&crop", {"output": "cutout", "format": "webp", "crop": True}),
        (
            "background=%23204080&format=jpg&threshold=0.4&crop=5%25",
            {"background": "#204080", "format": "jpg", "threshold": 0.4, "crop": "5%"},
        ),
        ("refine=true", {"refine": True, "format": "png"}),
    ],
)
def test_it_answers_as_the_python_api_does(client, detector, query, options):
    response = client.post(f"/predict?{query}", files={"file": PHOTO})
    assert response.content == detector.predict(PHOTO, **options)
    assert (
        response.headers["content-type"]
        == Image.open(io.BytesIO(response.content)).get_format_mimetype()
    )


def test_clients_at_once_each_get_their_own_result(client, detector):
    photos = [images.encode(scene(seed)[0]) for seed in range(9)]
    with ThreadPoolExecutor(3) as clients:
        answers = clients.map(
            lambda photo: client.post("/predict", files={"file": photo, "background": SCENERY}),
            photos,
        )
        expected = detector.predict(photos, background=SCENERY, format="png")
        assert [answer.content for answer in answers] == expected


@pytest.mark.parametrize(
    ("query", "files", "status", "message"),
    [
        ("", {"file": b"no photo"}, 400, "cannot be read"),
        ("", {"file": PHOTO[:500]}, 400, "cannot be read"),
        ("", {"file": images.encode(np.zeros((8, 8), np.uint8), "EPS")}, 400, "EPS"),
        ("", {"file": images.encode(np.zeros((2100, 2100), np.uint8))}, 413, "4 megapixels"),
        ("", {"photo": PHOTO}, 400, "field `file`"),
        ("", [("file", PHOTO), ("file", PHOTO)], 400, "field `file`"),
        ("", None, 400, "field `file`"),
        ("threshold=high", {"file": PHOTO}, 400, "threshold"),
        ("treshold=0.5", {"file": PHOTO}, 400, "treshold"),
        ("format=mp4", {"file": PHOTO}, 400, "png, webp, jpg"),
        ("output=cutout&format=jpg", {"file": PHOTO}, 400, "no transparency"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_told_why(client, query, files, status, message):
    response = client.post(f"/predict?{query}", files=files)
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_a_background_is_never_a_file_of_the_server_or_an_address(server, client, tmp_path):
    (tmp_path / "private.png").write_bytes(SCENERY)
    for name in (str(tmp_path / "private.png"), f"{server}health"):
        response = client.post("/predict", params={"background": name}, files={"file": PHOTO})
        assert (response.status_code, "is a colour" in response.text) == (400, True)


def test_an_oversized_upload_is_refused_before_it_is_read(server, client):
    with begun(server, 3_000_000) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    chunks = iter([head, *[bytes(100_000)] * 21])
    assert client.post("/predict", content=chunks, headers=headers).status_code == 413


def test_a_full_queue_answers_503_and_recovers(server, client):
    with begun(server, 100), begun(server, 100), begun(server, 100):
        wait_for_requests(client, 3)
        busy = client.post("/predict", files={"file": PHOTO})
        assert (busy.status_code, busy.headers["retry-after"]) == (503, "1")
    wait_for_requests(client, 0)
    assert client.post("/predict", files={"file": PHOTO}).status_code == 200


def test_a_port_that_is_taken_is_named(server, jaxsod):
    assert "another --port" in jaxsod("serve", "--port", urlsplit(server).port, status=1)
