"""Label Studio's video rectangles: key frames, between which a box moves evenly for as long as it is enabled.

Frames count from 1 at the rate in the project's settings, 24 by default, whatever the video's own. So only their times
say which of the video's frames was on the screen.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from exdet_trainer.data.formats.label_studio.regions import Region, label_of, normalised
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import Corners, from_xywh
from exdet_trainer.data.labels.values import LabelError, is_set, number

MAX_BOXES = 1_000_000  # in one video; a few key frames could otherwise fill the memory


class KeyFrame(NamedTuple):
    frame: int
    enabled: bool
    values: tuple[float, ...]  # x, y, width, height, rotation


def tracked_frames(video: str, tracks: list[Region]) -> list[Record]:
    """Up to the last key frame of any track. Beyond it, a box that was never switched off only stands still."""
    sequences = [sorted(map(_key_frame, track["sequence"])) for track in tracks]
    last = max(key.frame for sequence in sequences for key in sequence)
    if sum(len(frames) for sequence in sequences for frames, *_ in _spans(sequence, last)) > MAX_BOXES:
        raise LabelError(f"its tracks hold over {MAX_BOXES:,} boxes; split the video")
    rate = next(filter(None, map(_rate, tracks)), None)
    records: dict[int, Record] = {}
    for track, sequence in zip(tracks, sequences, strict=True):
        label = label_of(track)
        for frames, start, end in _spans(sequence, last):
            for frame in frames:
                if frame not in records:
                    records[frame] = Record((video,), frame=frame - 1, seconds=(frame - 0.5) / rate if rate else None)
                corners, degrees = _between(start, end, frame)
                records[frame].add(label, corners, normalised=True, degrees=degrees)
    return [records[frame] for frame in sorted(records)]


def _key_frame(key: dict[str, Any]) -> KeyFrame:
    values = (*(key[name] for name in ("x", "y", "width", "height")), key.get("rotation") or 0)
    return KeyFrame(max(1, round(number(key["frame"]))), is_set(key.get("enabled", True)), tuple(map(number, values)))


def _rate(track: Region) -> float | None:
    latest: dict[str, Any] = max(track["sequence"], key=lambda key: number(key["frame"]), default={})
    frames, seconds = latest.get("frame"), latest.get("time")
    if not seconds:
        frames, seconds = track.get("framesCount"), track.get("duration")
    return number(frames) / number(seconds) if frames and seconds else None


def _spans(sequence: list[KeyFrame], last: int) -> Iterator[tuple[range, KeyFrame, KeyFrame]]:
    """The frames that show the box from each key frame on, with that key frame and the next."""
    for at, start in enumerate(sequence, 1):
        end = sequence[at] if at < len(sequence) else start._replace(frame=last + 1)
        yield range(start.frame, end.frame if start.enabled else min(end.frame, start.frame + 1)), start, end


def _between(start: KeyFrame, end: KeyFrame, frame: int) -> tuple[Corners, float]:
    progress = (frame - start.frame) / (end.frame - start.frame)
    *box, _ = (a + (b - a) * progress for a, b in zip(start.values, end.values, strict=True))
    turn = (end.values[-1] - start.values[-1] + 180) % 360 - 180  # the short way round
    return normalised(from_xywh(*box)), start.values[-1] + turn * progress
