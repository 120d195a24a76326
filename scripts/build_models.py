"""Rebuild the built-in models: build_models.py DATA WORK [NAME...]

DATA holds everyday/, inria/, faces/ and kitti_cars/, each with a COCO train.json. WORK keeps checkpoints, so the same
command goes on after a stop, and it gets the models. docs/models.md describes them.
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from exdet import Detector
from exdet_export.quantise import quantise
from exdet_trainer import train
from exdet_trainer.adaptation.labels import with_classes
from exdet_trainer.data import Photo, load_dataset
from exdet_trainer.pipeline.calibration import measured

COCO = (
    "COCO 2017 (Lin et al., 2014), whose labels are CC BY 4.0 and whose photos are Flickr users', many non-commercial"
)
VEHICLES = "car", "truck", "bus", "train", "motorcycle", "airplane", "boat"
SET_ASIDE = 8  # every such everyday photo is not trained on, and sets the threshold
# The share of those with no such object on which a model may draw a box. The aim is 2 %, but the base saw half of them.
MOST_FIRING = 0.005
STAMPED = 3  # every such background photo gets a camera's timestamp


@dataclass(frozen=True)
class Card:
    folder: str
    absent: Sequence[str]  # the everyday classes that a photo must lack to count as background
    terms: str
    settings: dict[str, Any]
    background: int = 0  # everyday photos to add to a set that has none
    coarser: float = 1  # than it learned: it then takes far fewer large things for people, and finds as many


CARDS = {
    "person": Card("everyday", ["person"], f"Trained on {COCO}.", {"effort": 12, "resolution": 352}, coarser=1.15),
    "face": Card(
        "faces",
        ["person"],
        "Research use, non-commercial. Trained on WIDER FACE (Yang, Luo, Loy and Tang, 2016), with COCO as background.",
        {"effort": 5, "resolution": 224, "tilt": 15},
        background=500,
    ),
    "pedestrian": Card(
        "inria",
        ["person"],
        "Research use. Trained on the INRIA Person set (Dalal and Triggs, 2005), which states no terms.",
        {"effort": 5, "min_size": 96, "focus_recall": 0.95},
    ),
    "car": Card(
        "kitti_cars",
        VEHICLES,
        "Research use, CC BY-NC-SA 3.0. Trained on KITTI (Geiger, Lenz and Urtasun, 2012), with COCO as background.",
        {"effort": 2, "min_size": 25, "focus_recall": 0.9, "validation": 0.12},
        background=150,
    ),
}


class StampedPhoto(Photo):
    def read(self, shrink: int = 1) -> np.ndarray:
        image, rng = super().read(shrink).copy(), np.random.default_rng(list(self.name.encode()))
        text = "{}-{:02}-{:02} {:02}:{:02}:{:02} CAM {}".format(
            *rng.integers([1990, *[1] * 6], [2040, 13, 29, 24, 60, 60, 9])
        )
        scale, place = rng.uniform(0.4, 1.2) / shrink, rng.uniform((0, 0.05), (0.4, 1)) * image.shape[1::-1]
        for colour, thickness in ((0, 0, 0), 3), ((255, 255, 255), 1):
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(image, text, place.astype(int).tolist(), font, scale, colour, thickness, cv2.LINE_AA)
        return image


def build(card: Card, data: Path, checkpoint: Path) -> Detector:
    everyday = with_classes(load_dataset(data / "everyday/train.json"), card.absent)
    photos = [photo for number, photo in enumerate(everyday.photos) if number % SET_ASIDE]
    dataset = replace(everyday, photos=photos)
    if card.folder != "everyday":
        empty = [photo for photo in photos if not len(photo.boxes)][: card.background]
        empty[::STAMPED] = [StampedPhoto(*astuple(photo)) for photo in empty[::STAMPED]]
        dataset = load_dataset(data / card.folder / "train.json")
        dataset = replace(dataset, photos=[*dataset.photos, *empty])
    options = {"checkpoint": checkpoint, "resume": checkpoint.exists(), "validation": 0.06, "terms": card.terms}
    trained = train(dataset, **options | card.settings)
    classifier, proposer = trained.classifier, trained.classifier.proposer
    if card.coarser > 1:
        classifier = replace(classifier, proposer=replace(proposer, shrink=card.coarser * proposer.shrink))
    detector = Detector(quantise(classifier))

    empty = [photo for photo in everyday.photos[::SET_ASIDE] if not len(photo.boxes)]
    highest = [detector(photo.read(), threshold=0).confidence.max(initial=0) for photo in empty]
    threshold = max(math.ceil(100 * np.quantile(highest, 1 - MOST_FIRING)) / 100, trained.threshold)
    training, at_threshold = classifier.training, measured(detector, trained.held_out).overall.at(threshold)
    validation = training["validation"] | {name: round(float(v), 3) for name, v in at_threshold._asdict().items()}
    training = training | {"validation": validation}
    return Detector(quantise(replace(classifier, threshold=threshold, training=training)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(CARDS)}")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.names or CARDS:
        build(CARDS[name], args.data, args.work / f"{name}.checkpoint").save(args.work / f"{name}.exd")


if __name__ == "__main__":
    main()
