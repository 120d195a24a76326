"""Learn a classifier's exemplar stages and its box correction from a shard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exdet.parallel import Map
from exdet_export.classifier import Classifier, Stage
from exdet_export.quantise import quantise
from exdet_trainer.boosting.loop import Task
from exdet_trainer.boosting.variants import LogitBoost
from exdet_trainer.data import Photo
from exdet_trainer.exemplars import Choice, choose_exemplars, distances
from exdet_trainer.geometry import sizes
from exdet_trainer.methods import Method
from exdet_trainer.shards import Shard, corrections, jittered

SAMPLES = 4000  # of each kind
VARIANT = LogitBoost(rate=0.35, damping=0.01)
TEMPERATURE = 3  # divides the log-odds in the labels, so that clear cases still have an order to learn
FLOOR_MARGIN = 2.0  # log-odds between a stage's floor and the worst training objects


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the stages are learned from."""

    shard: Shard  # its false alarms come hardest first
    held_out: Shard
    photos: Sequence[Photo]
    # A learned descriptor's log-odds for each class, which serve as the labels. It already separates its own training
    # samples, so their true labels would not say which of two borderline candidates is the better.
    teacher: Callable[[np.ndarray], np.ndarray] | None
    exemplars: int
    scale: float  # of the number of samples


def learn_stages(
    classifier: Classifier,
    lesson: Lesson,
    method: Method,
    rng: np.random.Generator,
    map_: Map,
    tick: Callable[[], object],
) -> Classifier:
    model, each = quantise(classifier), int(SAMPLES * lesson.scale)
    shard, photos, teacher, count = lesson.shard, lesson.photos, lesson.teacher, lesson.exemplars
    assert teacher

    def some(samples: np.ndarray, count: int) -> np.ndarray:
        return np.resize(rng.permutation(samples), count if len(samples) else 0)

    originals, hard = rng.permutation(shard.objects)[:each], shard.alarms[: each // 2]
    objects = np.concatenate([originals, some(shard.hits, each), jittered(some(shard.objects, each), 0.07, rng)])
    background = [hard, jittered(some(hard, each), 0.05, rng), some(shard.alarms, each), some(shard.misses, each // 2)]
    samples = np.concatenate([objects, *background])
    parts = np.array_split(samples, len(samples) // 500 + 1)
    descriptors = np.concatenate(list(map_(lambda part: shard.descriptors(model, part), parts)))
    labels = np.tanh(teacher(descriptors) / (2 * TEMPERATURE)).astype(np.float32)
    task = Task(labels, np.ones((len(labels), 1), np.float32), np.zeros_like(labels), VARIANT)
    stages, scores = [], np.zeros(labels[: len(objects)].shape)
    for cool in choose_exemplars(task, descriptors, originals["class_id"], count, rng, map_, tick):
        choice = Choice(
            cool.exemplar, [replace(w, leaves=TEMPERATURE * w.leaves) for w in cool.weak], TEMPERATURE * cool.outputs
        )
        scores += choice.outputs[: len(objects)]
        floor = min(float(np.quantile(scores.max(axis=1), 0.002)), 0) - FLOOR_MARGIN
        stages.append(_stage(choice, originals[choice.exemplar], photos, descriptors[: len(originals)], floor))
    return replace(classifier, stages=stages, refinement=_ridge(descriptors[: len(objects)], corrections(objects)))


def _stage(choice: Choice, sample: np.ndarray, photos: Sequence[Photo], objects: np.ndarray, floor: float) -> Stage:
    photo, row = photos[sample["origin"][0]], sample["origin"][1]
    origin = {"photo": photo.name, "box": [round(edge, 1) for edge in photo.boxes[row].tolist()]}
    measures = list(dict.fromkeys(m for weak in choice.weak for m in weak.measures if m.from_exemplar))
    typical = float(distances(objects, measures).sum(axis=0).mean())
    width, height = sizes(sample["box"]).tolist()
    return Stage(int(sample["class_id"]), width / height, origin, choice.weak, max(typical, 1), floor, tuple(measures))


def _ridge(descriptors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(targets, descriptor bytes + 1): least squares, with a penalty on all weights but the last, the constant."""
    centre, inputs = descriptors.mean(axis=0), descriptors.astype(np.float32)
    inputs -= centre
    gram = (inputs.T @ inputs).astype(float)
    weights = np.linalg.solve(gram + (0.1 * np.trace(gram) / len(gram) + 1) * np.eye(len(gram)), inputs.T @ targets)
    return np.c_[weights.T, targets.mean(axis=0) - centre @ weights]
