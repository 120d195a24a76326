"""Requests and responses, as a page's own code sees them."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

# `mimetypes` asks the registry on Windows, which often calls a script plain text, and a browser then refuses it.
KINDS = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
MOST_FIELDS = 32
BOUNDARY = re.compile(r';\s*boundary="?([^";]+)', re.IGNORECASE)
FIELD_NAME = re.compile(rb';\s*name="?([^";\r\n]*)', re.IGNORECASE)  # .NET leaves the quotes out


class Refusal(Exception):
    """Raise it to answer with an error."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Request:
    method: str
    path: str  # without the query, and with its % escapes undone
    query: dict[str, str]
    headers: dict[str, str]  # by their names in lower case
    body: bytes = b""

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError) as error:
            raise Refusal(400, "the request is not valid JSON") from error

    @cached_property
    def form(self) -> dict[str, bytes]:
        """The fields of a multipart or URL-encoded form. `email` would take longer than decoding a picture in it."""
        if boundary := BOUNDARY.search(self.headers.get("content-type", "")):
            parts = self.body.split(b"--" + boundary[1].encode("latin-1"), MOST_FIELDS + 1)[1:-1]
            fields = (part.partition(b"\r\n\r\n") for part in parts)
            return {
                name[1].decode(errors="replace"): content.removesuffix(b"\r\n")
                for head, _, content in fields
                if (name := FIELD_NAME.search(head[:1024]))
            }
        return {name: value.encode() for name, value in parse_qsl(self.body[:4096].decode(errors="replace"))}


class Response(NamedTuple):
    body: bytes
    kind: str
    status: int = 200


def json_response(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value).encode(), "application/json", status)


def file_response(path: Path) -> Response:
    """One of a page's own files. The path must never come from a request."""
    return Response(path.read_bytes(), f"{KINDS[path.suffix]}; charset=utf-8")


def error_response(status: int, reason: str) -> Response:
    """In DeepStack's shape, whose clients parse every answer as JSON, whatever its status."""
    return json_response({"success": False, "error": reason}, status)
