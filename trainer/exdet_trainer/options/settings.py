"""What a user may choose. Whatever is left as None follows from the data."""

import math
from dataclasses import dataclass

from exdet.errors import ExdetError
from exdet_trainer.options.methods import Method

LEAST_OBJECTS, LEAST_PHOTOS = 10, 2  # that training takes
THOROUGH_EFFORT = 2
PROPOSERS = "cascade", "channels"
FOCUS_RECALL = 0.97


@dataclass(frozen=True)
class Settings(Method):
    seed: int = 0
    effort: float = 1  # multiplies the time spent
    min_size: float | None = None  # the least object height to search for, in pixels
    proposer: str | None = None  # "cascade" or "channels"
    pretrained: bool | None = None  # False learns from the photos alone
    resolution: float | None = None  # the root of the area at which the learned channels see a frame
    aspects: tuple[float, ...] = ()  # window shapes, as width over height
    mirror: bool | None = None  # whether mirrored photos are valid examples
    turn: bool | None = None  # whether photos turned by quarters are
    tilt: float | None = None  # the usual angle, in degrees, by which the learned channels see photos tilted
    cells: float | None = None  # an object's area in the focus of attention; fewer scan faster
    focus_recall: float = (
        FOCUS_RECALL  # the share of held-out objects that it should pass on; less means fewer proposals
    )
    exemplars: int | None = None
    validation: float = 0.12  # the share of photos held out
    recall: float | None = None  # set the threshold to find this share of held-out objects,
    false_alarms: float | None = None  # or to allow this many false alarms a photo; otherwise for the best F1
    terms: str = ""  # the data's source and terms of use, kept in the model

    def __post_init__(self) -> None:
        self.check()
        object.__setattr__(self, "aspects", tuple(self.aspects))
        ranges = {
            "seed": (0, math.inf),
            "effort": (0.01, 100),
            "min_size": (4, 8192),
            "resolution": (64, 2048),
            "tilt": (0, 45),
            "cells": (12, 200),
            "focus_recall": (0.5, 1),
            "exemplars": (1, 1000),
            "validation": (0.01, 0.5),
            "recall": (0, 1),
            "false_alarms": (0, math.inf),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise ExdetError(f"{name} is {value}; it must be from {low} to {high}")
        if self.proposer not in (None, *PROPOSERS):
            raise ExdetError(f"proposer is {self.proposer!r}; it must be {' or '.join(PROPOSERS)}")
        if len(wanted := self._proposers_implied) > 1:
            cascade, channels = (wanted[kind] for kind in PROPOSERS)
            raise ExdetError(f"{cascade} is for the cascade, and {channels} for the learned channels; give only one")
        if self.recall is not None and self.false_alarms is not None:
            raise ExdetError("the threshold can follow a wanted recall or a wanted rate of false alarms; give only one")
        if len(self.aspects) > 5 or not all(0.05 <= aspect <= 20 for aspect in self.aspects):
            raise ExdetError(f"aspects is {self.aspects}; give up to 5 ratios of width to height, each from 0.05 to 20")

    @property
    def chosen_proposer(self) -> str | None:
        """The one that was named, or that another option belongs to. The papers' methods were made for the cascade."""
        return next(iter(self._proposers_implied), None if self.learns_descriptor else "cascade")

    @property
    def _proposers_implied(self) -> dict[str, str]:
        """Each with an option that implies it."""
        given: dict[str, dict[str, object]] = {
            "cascade": {
                "aspects": self.aspects,
                "cells": self.cells,
                "focus_recall": self.focus_recall != FOCUS_RECALL,
            },
            "channels": {"resolution": self.resolution, "tilt": self.tilt},
        }
        implied = {kind: name for kind, options in given.items() for name, value in options.items() if value}
        return implied | ({self.proposer: f"proposer {self.proposer}"} if self.proposer else {})

    @property
    def sample_scale(self) -> float:
        """Under effort 1, epochs and sample sets shrink too."""
        return min(max(self.effort, 0.1), 1)

    @property
    def is_thorough(self) -> bool:
        """Whether there is the time to train a deeper descriptor, and to mine once more for the cascade."""
        return self.effort >= THOROUGH_EFFORT
