"""Hard-negative mining: sort a proposer's boxes into a pool of samples."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.augment.sampler import ImageSpec, Sampler
from exdet_trainer.augment.stream import ImageStream
from exdet_trainer.data import Photo
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.mining.matching import NEGATIVE_IOU, POSITIVE_IOU, SIZE_SLACK, match, targets_of
from exdet_trainer.mining.pool import SAMPLE, SamplePool, joined, pyramid_buffer
from exdet_trainer.mining.proposer import Proposer

HARD_NEGATIVES = 24_000  # kept in a full epoch
NEAR_NEGATIVES = 6  # tried round each object
NEAR_SHIFT, NEAR_LOG_SCALE, NEAR_LOG_STRETCH = 0.6, 0.9, 0.15  # wide enough that most fall under NEGATIVE_IOU
CERTAIN_IOU = 0.25  # a box this far on a labelled object is not another, unlabelled one
HELD_OUT_AREA, HELD_OUT_NEGATIVES = 20e6, 100  # pixels in all, and negatives an image


def mine_epoch(proposer: Proposer, stream: ImageStream, buffer: np.ndarray, rng: np.random.Generator) -> SamplePool:
    """Its pyramids overwrite `buffer`."""
    return joined(stream.epoch(partial(mine_image, proposer), HARD_NEGATIVES, rng), buffer)


def mine_unvaried(
    proposer: Proposer, stream: ImageStream, photos: Sequence[Photo], rng: np.random.Generator
) -> SamplePool:
    """From these photos, at the stream's scale but not augmented."""
    sampler = Sampler(photos, stream.sampler.shrink, stream.sampler.symmetry, stream.sampler.tiles_crops)

    def one(spec: ImageSpec) -> SamplePool:
        return mine_image(proposer, sampler.make(spec, varied=False), HELD_OUT_NEGATIVES, np.random.default_rng(0))

    specs = sampler.draw(min(HELD_OUT_AREA, sampler.area()), rng)
    return joined(stream.map_(one, specs), pyramid_buffer(HELD_OUT_AREA))


def mine_image(proposer: Proposer, image: LabelledImage, most: int, rng: np.random.Generator) -> SamplePool:
    """With at most `most` hard negatives."""
    proposals, min_size = proposer.propose(image.pixels), proposer.model.min_size
    is_target = targets_of(image, min_size)
    objects = image.boxes[is_target & (proposals.positions > 0)]
    near = _boxes_near(objects, rng)
    near = near[sizes(near)[:, 1] > SIZE_SLACK * min_size]
    boxes = np.concatenate([objects, proposals.boxes, near])
    is_label, is_proposal, is_near = np.eye(3, dtype=bool).repeat([len(objects), len(proposals.boxes), len(near)], 1)

    found, samples = match(boxes, image, is_target), np.zeros(len(boxes), SAMPLE)
    is_object, is_background = found.iou >= POSITIVE_IOU, (found.iou < NEGATIVE_IOU) & ~found.is_ignored
    samples["box"], samples["target"], samples["class_id"] = boxes, boxes, -1
    samples["log_odds"][is_proposal] = proposals.log_odds
    samples["is_certain"] = image.is_complete | found.is_part | (found.iou > CERTAIN_IOU)
    for name, column in (("target", image.boxes), ("class_id", image.class_ids), ("origin", image.origins)):
        samples[name][is_object] = column[found.target[is_object]]
    return SamplePool(
        proposals.pyramid,
        objects=samples[is_label],
        positives=samples[is_proposal & is_object],
        hard_negatives=samples[is_proposal & is_background][:most],
        near_negatives=samples[is_near & is_background],
        positions=proposals.positions,
    )


def _boxes_near(objects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    boxes = np.repeat(objects, NEAR_NEGATIVES, axis=0)
    log_scales = rng.uniform(-NEAR_LOG_SCALE, NEAR_LOG_SCALE, (len(boxes), 1))
    scales = np.exp(log_scales + rng.normal(0, NEAR_LOG_STRETCH, (len(boxes), 2)))
    shifts = rng.uniform(-NEAR_SHIFT, NEAR_SHIFT, (len(boxes), 2))
    return around(centres(boxes) + sizes(boxes) * shifts, sizes(boxes) * scales)
