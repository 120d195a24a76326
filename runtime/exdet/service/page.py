"""The live page's paths."""

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

from exdet.service.settings import Settings
from exdet.service.view import PICTURE_SIDE, THUMBNAIL_SIDE, View
from exdet.web.messages import Refusal, Request, Response, file_response, json_response
from exdet.web.server import WebServer

FILES = {"/": "page.html", "/page.js": "page.js", "/editor.js": "editor.js"}
FAREWELL_SECONDS = 1.2  # page.js asks for the state every half second, so in this time it hears of the end

log = logging.getLogger(__name__)


class Page:
    def __init__(self, address: str, cameras: Sequence[Settings]) -> None:
        self.views = {settings.name: View(settings) for settings in cameras}
        self._last_visit = -math.inf
        self._server = WebServer(address, self._respond, token=cameras[0].token)
        log.info("the live page is at %s", self._server.url)

    def close(self) -> None:
        if time.monotonic() - self._last_visit < FAREWELL_SECONDS:
            time.sleep(FAREWELL_SECONDS)
        self._server.close()

    def _respond(self, request: Request) -> Response:
        path, query = request.path, request.query
        if path in FILES:
            return file_response(Path(__file__).with_name(FILES[path]))
        if path == "/cameras":
            self._last_visit = time.monotonic()
            return json_response([view.status() for view in self.views.values()])
        views = [view for name, view in self.views.items() if query.get("camera", name) == name]
        if not views:
            raise Refusal(404, "there is no such camera")
        if path == "/health":
            health = min((view.health() for view in views), key=lambda health: health["ok"])
            return json_response(health, 200 if health["ok"] else 503)
        if path == "/status":
            return json_response(views[0].status())
        if path == "/frame.jpg":
            if not views[0].report.frame:
                raise Refusal(503, "there is no picture")
            return Response(views[0].drawn(), "image/jpeg")
        if path == "/picture":
            side = THUMBNAIL_SIDE if "small" in query else PICTURE_SIDE
            return Response(views[0].picture(side, query.get("shown")), "application/octet-stream")
        raise Refusal(404, "there is no such page")
