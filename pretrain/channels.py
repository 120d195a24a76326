"""Pretrain the learned channels on labelled photos of many classes: channels.py DATA WORK --terms TEXT

Needs the `pretrain` extra. WORK keeps the teacher's features and a checkpoint, so the same command goes on after a
stop, and it gets the result, base.npz.
"""

import argparse
import io
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import trange

from background import background_of
from exdet.files import write_atomically
from exdet_export.channels import LEVELS
from exdet_trainer.channels.base import Base
from exdet_trainer.channels.fitting import Recipe
from exdet_trainer.channels.mosaics import Source, Variation
from exdet_trainer.channels.start import head_outputs_for
from exdet_trainer.data import load_dataset
from exdet_trainer.network.optimiser import Optimiser, rate_factors
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.workers import workers
from imagenet import CLASSIFIER, imagenet_trunk
from neck import folded, with_neck, without_student
from student import Student
from teacher import COMPONENTS, TEACHER, teacher_features

RESOLUTION = (320 * 240) ** 0.5
RECIPE = Recipe(side=256, batch=32, frozen=0, variation=Variation(zoom=0.55))
TRUNK_RATE, NECK_RATE, OUTPUT_RATE = 0.0015, 0.003, 0.006
ROUND_STEPS, WARM_UP = 200, 100
TRUNK_PHOTOS = 160  # on which the classifier is pruned
HELD_OUT = 16  # every such photo is left out, for choosing settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--terms", required=True, help="the data's source and terms of use, for the card")
    parser.add_argument("--rounds", type=int, default=130, help=f"of {ROUND_STEPS * RECIPE.batch} pictures each")
    args = parser.parse_args()
    dataset, features_file, checkpoint = load_dataset(args.data), args.work / "teacher.pickle", args.work / "checkpoint"
    with workers() as map_:
        if not features_file.exists():
            write_atomically(features_file, pickle.dumps(teacher_features(dataset.photos)))
        decoded = map_(lambda p: Source.of(p, RESOLUTION / p.side), dataset.photos)
        pairs = zip(decoded, pickle.loads(features_file.read_bytes()), strict=True)
        sources = [replace(source, features=features) for n, (source, features) in enumerate(pairs) if n % HELD_OUT]

        classes = len(dataset.class_names) + 1
        trunk = imagenet_trunk([source.image for source in sources[:: len(sources) // TRUNK_PHOTOS + 1]])
        parameters = Parameters(with_neck(trunk, head_outputs_for(classes), COMPONENTS, np.random.default_rng(0)))
        count = len(parameters.layers)
        rates = [TRUNK_RATE] * len(trunk.layers) + [NECK_RATE] * (count - len(trunk.layers) - LEVELS)
        optimiser = Optimiser(parameters, rates + [OUTPUT_RATE] * LEVELS, {count - n for n in (1, 2, 3, 4, 6)})
        if checkpoint.exists():
            optimiser.restore(np.load(checkpoint))
        student, total = Student(optimiser, classes, RECIPE), args.rounds * ROUND_STEPS
        for number in trange(optimiser.steps // ROUND_STEPS, args.rounds, desc="rounds"):
            factors = rate_factors(number * ROUND_STEPS + np.arange(ROUND_STEPS), total, WARM_UP)
            student.fit(sources, factors, np.random.default_rng(number), map_)
            np.savez(content := io.BytesIO(), allow_pickle=False, **optimiser.state())
            write_atomically(checkpoint, content.getvalue())

    terms = f"{args.terms} It started from {CLASSIFIER} and learned from {TEACHER}, both Apache-2.0."
    network = folded(without_student(parameters.network))
    background = background_of(network, sources, len(dataset.class_names), np.random.default_rng(0))
    Base(network, dataset.class_names, background, terms).save(args.work / "base.npz")


if __name__ == "__main__":
    main()
