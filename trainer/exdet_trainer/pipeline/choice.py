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
LEAST_OBJECTS, MOST_CLASSES, MOST_SHAPES = 200, 3, 2  # but each class may have a shape
MOST_OUT_OF_REACH = 0.1  # the share of objects that may be too small for it
# Clutter is the false proposals a photo that it takes to propose this share of the objects, and sets the frame time.
CLUTTER_RECALL, LITTLE_CLUTTER, MOST_CLUTTER = 0.9, 8, 60
MANY_OBJECTS = 800  # too many for stumps to learn by heart, so that little clutter on them shows a steady look
ABOUT_AS_WELL = 0.87  # of the learned channels' AP50; the exemplar stages add more to stumps than to them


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
    has_few_kinds = classes <= MOST_CLASSES and len(design.anchors) <= max(MOST_SHAPES, classes)
    is_steady = has_few_kinds and _objects(photos) >= LEAST_OBJECTS
    return [cascade, channels] if is_steady or settings.pretrained is False else [channels]


def winner(cascade: Run, channels: Run) -> tuple[Run, str]:
    """And the reason. Each proposer takes its first round, and is measured alone."""
    keeping, leaving = "keeping the stump cascade, which is smaller", "the stump cascade does not suit these objects"
    cascade.learn_round()
    clutter = cascade.pool_of(cascade.photos).clutter(CLUTTER_RECALL)  # the held-out photos may be a few odd scenes
    if clutter <= LITTLE_CLUTTER and _objects(cascade.photos) >= MANY_OBJECTS:
        return cascade, f"{keeping}: it finds these objects easily"
    if clutter > MOST_CLUTTER and channels.proposer.base_terms:
        return channels, f"{leaving}: it proposes too much else"
    channels.learn_round()
    ours, theirs = cascade.located(), channels.located()
    scores = f"in a short trial it has AP50 {100 * ours:.0f}, and learned channels {100 * theirs:.0f}"
    return (cascade, f"{keeping}: {scores}") if ours >= ABOUT_AS_WELL * theirs else (channels, f"{leaving}: {scores}")


def _objects(photos: Sequence[Photo]) -> int:
    return sum(int((~photo.ignore).sum()) for photo in photos)
