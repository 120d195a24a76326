"""Pictures to label, and `exdet label` as a process."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import cv2
import requests

import scenes
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.intake import Intake
from exdet_trainer.labelling.labels import Box


def write_photos(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        cv2.imwrite(str(folder / f"{seed}.jpg"), scenes.scene(seed)[0])
    return folder


def write_video(path, images):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, images[0].shape[1::-1])
    for image in images:
        writer.write(image)
    writer.release()
    return path


def true_boxes(name):
    """Of a picture that is named after its scene's seed."""
    return [Box("ring", tuple(edges)) for edges in scenes.scene(int(str(name).split(".")[0]))[1].tolist()]


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextmanager
def opened(output, *sources):
    """A folder that has taken in these sources."""
    folder = LabelFolder(output)
    with closing(Intake(folder, list(map(str, sources)))) as intake:
        wait_for(lambda: not intake.is_reading)
        yield folder, intake


class Command:
    def __init__(self, *arguments, page="0"):
        command = [sys.executable, "-m", "exdet", "label", *map(str, arguments), "--no-browser", "--page", page]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[2]
        self.port = self.url.rstrip("/").rpartition(":")[2]
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Connection"] = "close"  # unlike a browser, requests does not retry on an idle one

    def get(self, path, **options):
        return self.session.get(self.url + path, timeout=60, **options)

    def post(self, path, **fields):
        return self.session.post(self.url + path, json=fields, timeout=60)

    def state(self):
        return self.get("state").json()

    def confirm_next(self):
        picture = wait_for(lambda: self.post("next", passed=[]).json())
        boxes = [box._asdict() for box in true_boxes(picture["name"])]
        self.post("labels", key=picture["key"], before=[], after=boxes, status="confirmed").raise_for_status()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.close()
        self.process.send_signal(signal.SIGTERM)
        self.said = self.process.communicate(timeout=60)[0]


def saved(folder, name):
    """A picture's flags, and its boxes as (label, edges)."""
    path = (folder / name).with_suffix(".json")
    content = json.loads(path.read_bytes()) if path.exists() else {"flags": None, "shapes": []}
    return content["flags"], [(each["label"], [*each["points"][0], *each["points"][1]]) for each in content["shapes"]]
