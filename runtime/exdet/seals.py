"""A mark inside a file that says that exdet wrote it, as what, and that nobody has changed it since.

It reads `exdet KIND CHECKSUM`, in a place that the format's readers pass over. The checksum covers all that follows it
in a JPEG, and all that comes before it in other files.
"""

import re
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

_REACH = 128  # the mark lies within so many bytes of an end of the file
_PNG_END = 12  # the length of the closing chunk


def sealed(content: bytes, kind: str) -> bytes:
    """A picture or a JSON object with the mark."""
    if content.startswith(b"\xff\xd8"):
        split = 4 + int.from_bytes(content[4:6])  # after the JFIF segment, which must come first
        mark = _mark(kind, zlib.crc32(content[split:]))
        return content[:split] + struct.pack(">2sH", b"\xff\xfe", 2 + len(mark)) + mark + content[split:]
    if content.startswith(b"\x89PNG"):
        name = b"tEXtComment\0"
        start = content[:-_PNG_END] + struct.pack(">I", len(name) - 4 + len(_mark(kind, 0))) + name
        mark = _mark(kind, zlib.crc32(start))
        return start + mark + struct.pack(">I", zlib.crc32(name + mark)) + content[-_PNG_END:]
    start, end = (content[:-1].rstrip() + b', "writer": "', b'"}\n') if content.startswith(b"{") else (content, b"")
    return start + _mark(kind, zlib.crc32(start)) + end


def seal_video(path: Path, kind: str) -> None:
    """Append the mark as an element of padding."""
    size = len(_mark(kind, 0))
    with path.open("r+b") as file:
        headers = {b"RIFF": struct.pack("<4sI", b"JUNK", size), b"\x1aE\xdf\xa3": bytes([0xEC, 0x80 | size])}
        header = headers.get(file.read(4), struct.pack(">I4s", 8 + size, b"free"))
        end = file.seek(0, 2) + file.write(header)
        file.write(_mark(kind, _checksum(file, 0, end)))


def is_sealed(path: Path, *kinds: str) -> bool:
    """Whether the file is, unchanged, our output of one of these kinds."""
    pattern = re.compile(rb"exdet (?:%b) ([0-9a-f]{8})" % "|".join(kinds).encode())
    with path.open("rb") as file:
        head, size = file.read(_REACH), file.seek(0, 2)
        if head.startswith(b"\xff\xd8"):
            mark = pattern.search(head)
            return mark is not None and int(mark[1], 16) == _checksum(file, mark.end(), size)
        tail = file.seek(max(size - _REACH, 0))
        mark = pattern.search(file.read())
        if mark is None or size - tail - mark.end() > 4 + _PNG_END:
            return False
        return int(mark[1], 16) == _checksum(file, 0, tail + mark.start())


def _mark(kind: str, checksum: int) -> bytes:
    return f"exdet {kind} {checksum:08x}".encode()


def _checksum(file: BinaryIO, start: int, end: int) -> int:
    checksum = 0
    file.seek(start)
    while piece := file.read(min(end - file.tell(), 1 << 20)):
        checksum = zlib.crc32(piece, checksum)
    return checksum
