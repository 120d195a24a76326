"""`exdet serve` as a process, asked as Frigate's plugin asks: through `requests`."""

import re
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import requests

import exdet
from exdet.commands.serve import listen_on
from exdet.images import encode_image, read_image
from service.rig import STAND_IN, Service, wait_for
from service.stand_in import scene

TOKEN = "correct-horse-battery"
FACE = Path(__file__).resolve().parents[2] / "docs" / "images" / "face.jpg"
EDGES = ("x_min", "y_min", "x_max", "y_max")


@contextmanager
def serving(*arguments, command=STAND_IN, **environment):
    """A function that posts a picture and fields."""
    with Service(
        *arguments, "--host", "127.0.0.1", "--port", 0, verb="serve", command=command, **environment
    ) as service:
        url = wait_for(lambda: re.search(r"http://\S+detection", service.log), 300)[0]

        def post(image, **fields):
            with requests.Session() as session:
                session.trust_env = False
                return session.post(url, fields, files={"image": image}, timeout=30)

        yield post
        assert service.stop() == 0
        assert TOKEN not in service.log


@pytest.fixture(scope="module")
def post():
    with serving("person", "blue") as post:
        yield post


def test_predictions_of_all_models_come_best_first_in_whole_pixels(post):
    image = scene((10, 20, 40, 90), redness=200)
    image[100:160, 200:230] = (255, 0, 0)
    answer = post(encode_image(image, ".png"), api_key="").json()
    assert (answer["success"], answer["count"]) == (True, 2)
    assert answer["predictions"] == [
        {"label": "blue", "confidence": 1.0, "x_min": 200, "y_min": 100, "x_max": 230, "y_max": 160},
        {"label": "person", "confidence": 0.7843, "x_min": 10, "y_min": 20, "x_max": 40, "y_max": 90},
    ]
    assert all(type(answer["predictions"][0][edge]) is int for edge in EDGES)


def test_min_confidence_replaces_the_threshold(post):
    faint = encode_image(scene((10, 20, 40, 90), redness=110), ".png")
    assert [post(faint, min_confidence=least).json()["count"] for least in ("", "0.4", "0,4", "0.6")] == [0, 1, 1, 0]


def test_frigate_gets_no_more_than_it_has_room_for_and_others_get_all(post):
    crowd = encode_image(scene(*((x, y, x + 8, y + 50) for x in range(0, 320, 20) for y in (20, 120))), ".png")
    assert len(post(crowd, api_key="").json()["predictions"]) == 20
    assert (
        len(post(crowd).json()["predictions"])
        == len(post(crowd, api_key="", min_confidence=0.4).json()["predictions"])
        == 32
    )


def claiming(width, height):
    jpeg = encode_image(scene())
    at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:at] + struct.pack(">HH", height, width) + jpeg[at + 4 :]


@pytest.mark.parametrize(
    ("image", "fields", "status", "message"),
    [
        (b"", {}, 400, "field image"),
        (b"words", {}, 400, "JPEG or a PNG"),
        (encode_image(scene())[:700], {}, 400, "not a whole picture"),
        (encode_image(scene()), {"min_confidence": "40"}, 400, "from 0 to 1"),
        (encode_image(scene()), {"min_confidence": "nan"}, 400, "from 0 to 1"),
        (claiming(8000, 7000), {}, 413, "50 megapixels"),
        (bytes(16_000_001), {}, 413, "16,000,000 bytes"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_explained_in_json(post, image, fields, status, message):
    response = post(image, **fields)
    assert (response.status_code, response.json()["success"]) == (status, False)
    assert message in response.json()["error"]


def test_the_token_is_the_api_key():
    with serving("person", EXDET_SERVE_TOKEN=TOKEN) as post:
        answers = [post(encode_image(scene()), api_key=key) for key in (TOKEN, "", TOKEN[:-1])]
    assert [answer.status_code for answer in answers] == [200, 401, 401]
    assert [answer.json().get("predictions") for answer in answers] == [[], None, None]


def test_only_a_token_opens_it_to_the_network():
    assert listen_on(None, 80, None) == "127.0.0.1:80"
    assert listen_on(None, 80, TOKEN) == "0.0.0.0:80"
    assert listen_on("::1", 80, TOKEN) == "[::1]:80"


def test_many_clients_at_once_get_a_real_models_own_boxes():
    image = read_image(FACE)
    found = exdet.load("face")(image)
    assert len(found)
    with serving("face", command=(sys.executable, "-m", "exdet")) as post, ThreadPoolExecutor(16) as clients:
        for answer in clients.map(post, [FACE.read_bytes()] * 32):
            boxes = [[each[edge] for edge in EDGES] for each in answer.json()["predictions"]]
            assert np.allclose(boxes, found.xyxy.clip(0, image.shape[1::-1] * 2), atol=0.5)
