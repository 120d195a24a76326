"""Whether a video file holds all that it says it does.

OpenCV reports no errors, only fewer frames than the file states, and so does a sound file whose frame rate varies,
whose sound runs on, or which was trimmed. The container's own structure tells them apart.
"""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

SLACK_SECONDS = 1.0  # by which the picture may end before the sound
_MATROSKA_PARENTS = (b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75")  # the segment and its clusters
_TRANSPORT_PACKETS = ((0, 188), (4, 192))  # where the first sync byte is, and the size: plain, and camcorders'


def is_whole(path: Path, *, frames_missing: bool, seconds_read: float, seconds_stated: float) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:4] == b"GIF8":
            return content[-1:] == b";"
        for start, size in _TRANSPORT_PACKETS:
            if content[start : start + 4 * size : size] == b"GGGG":
                return not len(content) % size and not content[start::size].strip(b"G")
        if not frames_missing:
            return True
        if content[:4] == b"RIFF":
            return _avi_is_whole(content)
        if content[:4] == b"\x1a\x45\xdf\xa3":
            return _matroska_is_whole(content)
        if content[4:8] in (b"ftyp", b"moov", b"mdat", b"wide"):
            if any(end > len(content) for _, _, end in _boxes(content, 0, len(content))):
                return False
            seconds_stated = _mp4_seconds(content) or seconds_stated
    return seconds_read + SLACK_SECONDS >= seconds_stated


def _avi_is_whole(content: mmap.mmap) -> bool:
    at = end = 0
    while at < end or content[at : at + 4] == b"RIFF":  # a long file is several in a row
        name, size = content[at : at + 4], int.from_bytes(content[at + 4 : at + 8], "little")
        if not re.fullmatch(rb"[\w ]{4}", name) or at + 8 + size > len(content):
            return False
        end = at + 8 + size if name == b"RIFF" else end
        at += 12 if name in (b"RIFF", b"LIST") else 8 + size + size % 2
    return True


def _matroska_is_whole(content: mmap.mmap) -> bool:
    at = 0
    while at < len(content):
        name = _variable_integer(content, at)
        size = _variable_integer(content, at + len(name))
        at += len(name) + len(size)
        if len(name) > 4 or len(size) > 8 or not size:
            return False
        unknown = (1 << 7 * len(size)) - 1  # the size of a parent that was written live
        length = int.from_bytes(size) & unknown
        if length != unknown and at + length > len(content):
            return False
        at += 0 if name in _MATROSKA_PARENTS else length
    return True


def _variable_integer(content: mmap.mmap, at: int) -> bytes:
    """Its first byte has a leading zero bit for each byte that follows."""
    return content[at : at + 9 - int.from_bytes(content[at : at + 1]).bit_length()]


def _boxes(content: mmap.mmap, at: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The name of each MP4 box, and where its content starts and ends."""
    while at + 8 <= end and re.fullmatch(rb"[\w ]{4}", name := content[at + 4 : at + 8]):
        size, start = int.from_bytes(content[at : at + 4]), at + 8
        if size == 1:
            size, start = int.from_bytes(content[start : start + 8]), start + 8
        at = at + max(size, 8) if size else end
        yield name, start, at


def _mp4_seconds(content: mmap.mmap) -> float:
    """The length as it plays, without the frames that trimming hid; 0 if it is not stated."""
    for name, start, end in _boxes(content, 0, len(content)):
        for child, at, _ in _boxes(content, start, end) if name == b"moov" else ():
            if child == b"mvhd":
                width = 8 if content[at : at + 1] == b"\x01" else 4
                at += 4 + 2 * width
                ticks_a_second = int.from_bytes(content[at : at + 4]) or 1
                return int.from_bytes(content[at + 4 : at + 4 + width]) / ticks_a_second
    return 0
