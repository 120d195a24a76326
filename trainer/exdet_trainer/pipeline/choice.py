"""Which proposer a model gets. The stump cascade is several times smaller and faster, where it does about as well."""

from collections.abc import Sequence

import numpy as np

from exdet.parallel import Map
from exdet_trainer.cascade.proposer import CascadeProposer
from exdet_trainer.channels.base import Base
from exdet_trainer.channels.proposer import ChannelProposer
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import Design, are_crops
from exdet_trainer.design.symmetry import Symmetry, find_symmetry
from exdet_trainer.mining.proposer import Proposer
from exdet_trainer.options.settings import Settings
from exdet_trainer.pipeline.run import Run

# The cascade starts from nothing and scans each shape apart, so it has a chance only with many objects of few kinds.
LEAST_OBJECTS, MOST_CLASSES, MOST_SHAPES = 200, 3, 3
MOST_OUT_OF_REACH = 0.1  # the share of objects that may be too small for it
GOOD_ENOUGH, MARGIN = 0.9, 0.12  # in AP50, after the first rounds: no rival is needed; a rival must lead by this


def symmetry_for(photos: Sequence[Photo], settings: Settings, map_: Map) -> Symmetry:
    found = find_symmetry(photos, Base.load().embed, np.random.default_rng(settings.seed), map_)
    return Symmetry(
        mirror=found.mirror if settings.mirror is None else settings.mirror,
        turn=found.turn if settings.turn is None else settings.turn,
    )


def contenders(
    photos: Sequence[Photo], classes: int, design: Design, symmetry: Symmetry, settings: Settings, kind: str | None
) -> list[Proposer]:
    """One of that kind, or else those that have a chance, the cascade first."""
    cascade = CascadeProposer(design, settings)
    if kind == "cascade" or (kind is None and are_crops(photos)):
        return [cascade]
    channels = ChannelProposer(photos, classes, design, symmetry, settings)
    if kind == "channels" or cascade.out_of_reach(photos) > MOST_OUT_OF_REACH:
        return [channels]
    objects = sum(int((~photo.ignore).sum()) for photo in photos)
    is_steady = objects >= LEAST_OBJECTS and classes <= MOST_CLASSES and len(design.anchors) <= MOST_SHAPES
    return [cascade, channels] if is_steady or settings.pretrained is False else [channels]


def winner(cascade: Run, channels: Run) -> tuple[Run, str]:
    """And the reason. Each takes its first rounds, and is measured on the held-out photos."""
    while cascade.has_rounds_left and not cascade.rounds_done:
        cascade.learn_round()
    ours = cascade.located()
    if ours >= GOOD_ENOUGH:
        return (
            cascade,
            f"keeping the stump cascade, which is smaller and faster: it is already at AP50 {100 * ours:.0f}",
        )
    channels.learn_round()
    theirs = channels.located()
    scores = f"in a short trial it has AP50 {100 * ours:.0f}, and learned channels {100 * theirs:.0f}"
    if theirs > ours + MARGIN:
        return channels, f"the stump cascade falls behind on these objects: {scores}"
    return cascade, f"keeping the stump cascade, which is smaller and faster: {scores}"
