"""DeepStack's and CodeProject.AI's detection request, which video recorders send to an outside detector."""

import math
import re
import struct
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from exdet.detector import Detector
from exdet.images import decode_image, encode_image
from exdet.parallel import core_count
from exdet.web.messages import Refusal, Request, Response, json_response

MAX_REQUEST_BYTES = 16_000_000  # a camera's 4K JPEG has about 2 MB, and a phone's photo 5
MAX_PIXELS = 50_000_000  # a small file can unpack to a huge picture
FRIGATE_ROWS = 20  # Frigate's plugin copies predictions into an array this long, and crashes on one more
EDGES = ("x_min", "y_min", "x_max", "y_max")
JPEG_SEGMENT = re.compile(rb"\xff+([\xc0-\xcf\xdb-\xfe])(..)", re.DOTALL)  # its marker and its length
JPEG_FRAME_MARKERS = b"\xc0\xc1\xc2\xc3\xc5\xc6\xc7\xc9\xca\xcb\xcd\xce\xcf"


class DetectionApi:
    """`shares` has each detector with the classes that it reports."""

    def __init__(
        self,
        shares: Sequence[tuple[Detector, Sequence[str]]],
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
    ) -> None:
        self._shares, self._sizes, self._threshold = shares, (min_size, max_size), threshold
        self._cores = threading.Semaphore(core_count())  # more pictures at once would only take more memory
        # This checks the options, and loads all that a first request would wait for; Frigate allows it 0.1 s.
        self._predict(decode_image(encode_image(np.zeros((320, 320, 3), np.uint8)), "a blank"), threshold)

    def respond(self, request: Request) -> Response:
        path = request.path.rstrip("/")
        if path == "/v1/vision/detection":
            return json_response(self._detect(request))
        if path == "/v1/vision/custom/list":  # a client would ask each custom model as well
            return json_response({"success": True, "models": []})
        if not path:
            return json_response({"success": True, "labels": [name for _, names in self._shares for name in names]})
        raise Refusal(404, "post a picture to /v1/vision/detection")

    def _detect(self, request: Request) -> dict[str, Any]:
        if not (content := request.form.get("image")):
            raise Refusal(400, "post a multipart form with the picture in its field image")
        if _pixels(content) > MAX_PIXELS:
            raise Refusal(413, f"the picture is too large: the most is {MAX_PIXELS // 10**6} megapixels")
        threshold = _min_confidence(request)
        with self._cores:
            start = time.perf_counter()
            image = decode_image(content, "the picture")
            decoded = time.perf_counter()
            predictions = self._predict(image, self._threshold if threshold is None else threshold)
            end = time.perf_counter()
        if _is_frigate(request):
            del predictions[FRIGATE_ROWS:]
        times = {"inferenceMs": round(1000 * (end - decoded)), "processMs": round(1000 * (end - start))}
        return {"success": True, "predictions": predictions, "count": len(predictions), **times}

    def _predict(self, image: np.ndarray, threshold: float | None) -> list[dict[str, Any]]:
        """Best first, since Frigate stops reading at the first weak one."""
        predictions = []
        for detector, labels in self._shares:
            found = detector(image, *self._sizes, threshold)
            boxes = np.clip(np.rint(found.xyxy), 0, image.shape[1::-1] * 2).astype(int).tolist()
            confidences = found.confidence.astype(float).round(4).tolist()
            for box, confidence, class_id in zip(boxes, confidences, found.class_id, strict=True):
                if (label := detector.class_names[class_id]) in labels:
                    predictions.append({"label": label, "confidence": confidence, **dict(zip(EDGES, box, strict=True))})
        return sorted(predictions, key=lambda prediction: -prediction["confidence"])


def _pixels(content: bytes) -> int:
    """How many a picture's header announces."""
    with suppress(struct.error):
        if content.startswith(b"\x89PNG"):
            return math.prod(struct.unpack_from(">II", content, 16))
        at = 2
        while content.startswith(b"\xff\xd8") and (segment := JPEG_SEGMENT.match(content, at)):
            if segment[1] in JPEG_FRAME_MARKERS:
                return math.prod(struct.unpack_from(">xHH", content, segment.end()))
            at = segment.start(2) + int.from_bytes(segment[2])
    raise Refusal(400, "the picture must be a JPEG or a PNG")


def _min_confidence(request: Request) -> float | None:
    if not (text := request.form.get("min_confidence", b"").strip()):
        return None
    with suppress(ValueError):
        if 0 <= (value := float(text.replace(b",", b"."))) <= 1:  # Windows programs write the user's own separator
            return value
    raise Refusal(400, "min_confidence must be a number from 0 to 1")


def _is_frigate(request: Request) -> bool:
    """It does not name itself, but always sends just these two fields, with this library."""
    return request.form.keys() == {"api_key", "image"} and "python-requests" in request.headers.get("user-agent", "")
