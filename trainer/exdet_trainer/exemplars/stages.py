"""Learn a classifier's exemplar stages and its box regression from a pool."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from exdet.layout import TREE_LEAVES
from exdet.model import Model
from exdet.parallel import Map
from exdet_export.classifier import Classifier, Stage
from exdet_export.quantise import quantise
from exdet_trainer.boosting.loop import Task
from exdet_trainer.boosting.refit import refitted
from exdet_trainer.boosting.variants import DiscreteAdaBoost, LogitBoost, RealBoost, Variant
from exdet_trainer.data import Photo
from exdet_trainer.exemplars.edges import only_used_maps, with_edge_maps
from exdet_trainer.exemplars.hierarchy import grow, samples_reaching, staged_scores
from exdet_trainer.exemplars.measures import byte_measure, whole_regions
from exdet_trainer.exemplars.naming import bare_stage, with_mean_prototypes
from exdet_trainer.exemplars.nested import Candidates, Choice, NestedBoosting, leaves_reached
from exdet_trainer.exemplars.selection import Objects, covering, distinct, identities
from exdet_trainer.mining.pool import SamplePool, box_deltas, in_batches, jittered
from exdet_trainer.options.methods import Method, Recipe

SAMPLES = 4000  # of each kind
OBJECT_JITTER, NEGATIVE_JITTER = 0.07, 0.05  # about as far as proposals are off, in shares of a side
STAGE_LOSS = 0.002  # the share of training objects that count as outliers when a rejection threshold is set
CANDIDATES_PER_EXEMPLAR = 1.1
MOST_COMPARED = 1000  # objects, from which the candidates come
VARIANTS: dict[str, Variant] = {
    "discrete": DiscreteAdaBoost(),
    "real": RealBoost(rate=0.25),
    "logit": LogitBoost(rate=0.25, damping=0.01),
}
TEMPERATURE = 4  # divides the log-odds in the labels, so that clear cases still have an order to learn
REJECTION_MARGIN = 2.0  # log-odds between a stage's rejection threshold and the worst training objects


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What the stages are learned from."""

    pool: SamplePool  # its hard negatives come hardest first
    held_out: SamplePool
    photos: Sequence[Photo]
    # A learned descriptor's log-odds for each class, which serve as the labels. It already separates its own training
    # samples, so their true labels would not say which of two borderline proposals is the better.
    teacher: Callable[[np.ndarray], np.ndarray] | None
    exemplars: int
    scale: float  # of the number of samples
    has_views: bool = False  # as in `Objects`


def learn_stages(
    classifier: Classifier,
    training_set: TrainingSet,
    method: Method,
    rng: np.random.Generator,
    map_: Map,
    tick: Callable[[], object],
) -> Classifier:
    """From the pool's samples, and from copies of them that are a little out of place."""
    pool, each = training_set.pool, int(SAMPLES * training_set.scale)

    def some(samples: np.ndarray, count: int) -> np.ndarray:
        return np.resize(rng.permutation(samples), count if len(samples) else 0)

    objects = distinct(rng.permutation(pool.objects))[: max(each, len(classifier.class_names))]
    hard = pool.hard_negatives[: each // 2]
    others = [some(pool.positives, each), jittered(some(pool.objects, each), OBJECT_JITTER, rng)]
    if training_set.teacher:
        others += [hard, jittered(some(hard, each), NEGATIVE_JITTER, rng), some(pool.hard_negatives, each)]
    else:
        others.append(rng.permutation(pool.hard_negatives)[: 4 * each])
    others.append(some(pool.near_negatives, each // 2))
    return fit_stages(classifier, training_set, method.recipe, objects, np.concatenate(others), rng, map_, tick)


def fit_stages(
    classifier: Classifier,
    training_set: TrainingSet,
    recipe: Recipe,
    objects: np.ndarray,
    others: np.ndarray,
    rng: np.random.Generator,
    map_: Map,
    tick: Callable[[], object],
) -> Classifier:
    """From exactly these samples. Only `objects`, which come in random order, may become exemplars."""
    samples, known = np.concatenate([objects, others]), distinct(objects)[:MOST_COMPARED]
    count = recipe.candidates or math.ceil(CANDIDATES_PER_EXEMPLAR * training_set.exemplars)
    count = min(count, len(known) if training_set.teacher else max(len(known) // 3, 1))
    if recipe.features == "edges":  # the descriptor is then the distances to these objects, so they must be few
        known = known[: max(count * (1 if recipe.selection == "random" else 3), len(classifier.class_names))]
        background = others[others["class_id"] < 0][: len(known)]
        patches = (training_set.pool.patches(quantise(classifier), each) for each in (known, background))
        classifier = with_edge_maps(classifier, recipe, *patches)
    describe = partial(_described, quantise(classifier), map_)
    eligible = Objects(known, describe(training_set.pool, known), training_set.has_views)
    ids = covering(eligible, count) if recipe.selection == "covering" else np.arange(count)
    if not training_set.teacher:  # a candidate's distance from itself would flatter it
        samples = samples[~np.isin(identities(samples), identities(known[ids])) | (samples["class_id"] < 0)]
    descriptors, is_object = describe(training_set.pool, samples), samples["class_id"] >= 0

    task = _task(classifier, recipe, samples, training_set.teacher(descriptors) if training_set.teacher else None)
    nested = NestedBoosting(
        recipe, Candidates(ids, eligible.descriptors[ids], known["class_id"][ids]), descriptors, rng, map_
    )
    choices = grow(partial(nested.choose, tick=tick), task, descriptors, training_set.exemplars, recipe.levels)
    if recipe.validation_curve and len(training_set.held_out.positives) and len(training_set.held_out.hard_negatives):
        held_out = np.concatenate([training_set.held_out.positives, training_set.held_out.hard_negatives])
        check, curve = (
            _task(classifier, recipe, held_out),
            staged_scores(choices, describe(training_set.held_out, held_out)),
        )
        choices = choices[: np.argmin([check.plus(scores).cost(recipe.miss_weight) for scores in curve]) + 1]
    if recipe.refit and recipe.boosting != "discrete":
        choices = _refitted(task, choices, descriptors)

    stages = _stages(classifier, training_set, recipe, choices, ids, eligible)
    classifier = replace(classifier, stages=_with_rejection(stages, descriptors[is_object]))
    if recipe.features == "edges":
        return only_used_maps(classifier)
    return replace(classifier, box_regression=_ridge(descriptors[is_object], box_deltas(samples[is_object])))


def _described(model: Model, map_: Map, pool: SamplePool, samples: np.ndarray) -> np.ndarray:
    return np.concatenate(list(map_(partial(pool.descriptors, model), in_batches(samples))))


def _task(classifier: Classifier, recipe: Recipe, samples: np.ndarray, log_odds: np.ndarray | None = None) -> Task:
    """To learn a teacher's `log_odds`, or else the true classes."""
    variant = VARIANTS[recipe.boosting]
    if log_odds is None:
        is_true = samples["class_id"][:, None] == np.arange(len(classifier.class_names))
        return Task.balanced(np.where(is_true, 1, -1), variant)
    labels = np.tanh(log_odds / (2 * TEMPERATURE)).astype(np.float32)
    return Task(labels, np.ones((len(labels), 1), np.float32), np.zeros_like(labels), variant)


def _refitted(task: Task, choices: list[Choice], descriptors: np.ndarray) -> list[Choice]:
    reached = [
        np.where(reaches, leaves_reached(weak, descriptors), TREE_LEAVES).astype(np.uint8)
        for choice, reaches in zip(choices, samples_reaching(choices, descriptors), strict=True)
        for weak in choice.weak
    ]
    leaves = iter(refitted(task, [weak.leaves for choice in choices for weak in choice.weak], reached))
    return [replace(choice, weak=[replace(weak, leaves=next(leaves)) for weak in choice.weak]) for choice in choices]


def _stages(
    classifier: Classifier,
    training_set: TrainingSet,
    recipe: Recipe,
    choices: list[Choice],
    ids: np.ndarray,
    eligible: Objects,
) -> list[Stage]:
    """A stage for each choice, then one without tests for each class that would have no exemplar to be named after."""
    temperature, rows = TEMPERATURE if training_set.teacher else 1, [ids[choice.exemplar] for choice in choices]
    stages = [
        replace(
            bare_stage(eligible, row, choice.prototype, training_set.photos),
            weak=[replace(weak, leaves=temperature * weak.leaves) for weak in choice.weak],
            vote=temperature * choice.vote,
            branch=choice.branch,
        )
        for row, choice in zip(rows, choices, strict=True)
    ]
    if recipe.tests == "values":
        return stages
    named = {stage.class_id for stage in stages if stage.branch.parent < 0}
    for class_id, row in zip(*np.unique(eligible.samples["class_id"], return_index=True), strict=True):
        if class_id not in named:
            is_edges = recipe.features == "edges"
            prototype = [byte_measure(int(row), True)] if is_edges else whole_regions(eligible.descriptors[row])
            stages.append(bare_stage(eligible, row, tuple(prototype), training_set.photos))
            rows.append(row)
    is_free = recipe.features == "learned" and not recipe.levels  # a hierarchy forks on the prototype that it has
    return with_mean_prototypes(stages, np.array(rows), eligible) if eligible.has_views and is_free else stages


def _with_rejection(stages: list[Stage], objects: np.ndarray) -> list[Stage]:
    worst = (np.quantile(scores.max(axis=1), STAGE_LOSS) for scores in staged_scores(stages, objects))
    return [
        replace(stage, reject_below=min(float(low), 0) - REJECTION_MARGIN)
        for stage, low in zip(stages, worst, strict=True)
    ]


def _ridge(descriptors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(targets, descriptor bytes + 1): least squares, with a penalty on all weights but the last, the constant."""
    centre, inputs = descriptors.mean(axis=0), descriptors.astype(np.float32)
    inputs -= centre
    gram = (inputs.T @ inputs).astype(float)
    weights = np.linalg.solve(gram + (0.1 * np.trace(gram) / len(gram) + 1) * np.eye(len(gram)), inputs.T @ targets)
    return np.c_[weights.T, targets.mean(axis=0) - centre @ weights]
