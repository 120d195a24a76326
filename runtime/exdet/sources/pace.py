"""The cap on the frame rate."""


class Pace:
    def __init__(self, fps: float | None) -> None:
        self._interval = 1 / fps if fps else 0.0
        self.due = 0.0

    def admits(self, now: float) -> bool:
        """Whether a frame that arrives now is to be used."""
        if now < self.due:
            return False
        # Counting from the due time keeps the mean rate when frames arrive off the beat; a gap earns no burst.
        late = now - self.due
        self.due = (self.due if late < self._interval else now) + self._interval
        return True
