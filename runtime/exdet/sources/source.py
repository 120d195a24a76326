"""What the service asks of a source."""

from collections.abc import Iterator
from typing import Protocol

from exdet.sources.frame import Frame

TICK_SECONDS = 0.2


class Source(Protocol):
    name: str  # safe to show
    live: bool

    @property
    def problem(self) -> str | None:
        """Why no frames are arriving, or None while they are."""

    def frames(self) -> Iterator[Frame | None]:
        """Frames, with None for every tick that passes without one, so that the caller is never held up."""

    def close(self) -> bool:
        """Release the source. False if a call into its driver has not returned."""
