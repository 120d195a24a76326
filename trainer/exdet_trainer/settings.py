"""What a user may choose. Whatever is left as None follows from the data."""

import math
from dataclasses import dataclass

from exdet.errors import ExdetError


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    effort: float = 1  # multiplies the time spent
    min_size: float | None = None  # the least object height to search for, in pixels
    aspects: tuple[float, ...] = ()  # window shapes, as width over height
    mirror: bool | None = None  # whether mirrored photos are valid examples
    turn: bool | None = None  # whether photos turned by quarters are
    exemplars: int | None = None
    validation: float = 0.12  # the share of photos held out
    terms: str = ""  # the data's source and terms of use, kept in the model

    def __post_init__(self) -> None:
        object.__setattr__(self, "aspects", tuple(self.aspects))
        ranges = {
            "seed": (0, math.inf),
            "effort": (0.01, 100),
            "min_size": (4, 8192),
            "exemplars": (1, 1000),
            "validation": (0.01, 0.5),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise ExdetError(f"{name} is {value}; it must be from {low} to {high}")
        if len(self.aspects) > 5 or not all(0.05 <= aspect <= 20 for aspect in self.aspects):
            raise ExdetError(f"aspects is {self.aspects}; give up to 5 ratios of width to height, each from 0.05 to 20")
