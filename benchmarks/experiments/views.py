"""How well a detection's exemplar tells a car's view, by the viewing angles in KITTI's labels."""

import json
from pathlib import Path

import numpy as np
from common import print_table

from exdet_trainer.geometry import iou

SECTORS = {"equal thirds": (30, 60), "the nearest of eight compass points": (22.5, 67.5)}  # degrees from end-on


def measure_views(subject, detector):
    cars = _cars(subject.folder / "train.json") | _cars(subject.folder / "test.json")

    def angle(name, box):
        """Of the labelled car at that box, or NaN."""
        rows = np.array([[0, 0, 1, 1, np.nan], *cars[Path(name).name]])
        overlaps = iou(np.array(box), rows[:, :4])
        return rows[overlaps.argmax(), 4] if overlaps.max() >= 0.5 else np.nan

    named, pairs = [angle(each["photo"], each["box"]) for each in detector.model.about["exemplars"]], []
    for photo in subject.test.photos:
        found = detector(photo.read(), subject.protocol.min_size)
        pairs += [(angle(photo.name, box), named[at]) for box, at in zip(found.xyxy, found.exemplar_id, strict=True)]
    pairs = np.array(pairs)[~np.isnan(pairs).any(axis=1)]

    def row(name, edges):
        true, told = np.digitize(pairs, edges).T
        right = [100 * float(np.mean(told[true == view] == view)) for view in range(3)]
        return name, *right, float(np.mean(right))

    headings = ["views divided by", "end-on", "oblique", "side", "balanced accuracy"]
    print_table(f"views of {len(pairs)} detected cars", headings, (row(*each) for each in SECTORS.items()))


def _cars(path):
    """By file name, each car's box and its degrees from end-on."""
    labels = json.loads(path.read_text())
    cars = {image["id"]: [] for image in labels["images"]}
    for label in labels["annotations"]:
        x, y, width, height = label["bbox"]
        if not label["iscrowd"]:
            degrees = np.degrees(np.arcsin(abs(np.cos(label["alpha"]))))
            cars[label["image_id"]].append([x, y, x + width, y + height, degrees])
    return {Path(image["file_name"]).name: cars[image["id"]] for image in labels["images"]}
