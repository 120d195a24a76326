"""`exdet serve`: detection over HTTP, for Frigate and other video recorders."""

import argparse
import logging
import os
import time
from contextlib import closing

import exdet
from exdet.commands.options import add_search_options
from exdet.service.classes import share_classes
from exdet.service.deepstack import MAX_REQUEST_BYTES, DetectionApi
from exdet.service.process import catch_stop_signals, start_log
from exdet.service.rules import NAMES
from exdet.service.systemd import Watchdog, notify
from exdet.sources.source import TICK_SECONDS
from exdet.web.server import WebServer

PORT = 32168  # CodeProject.AI's; DeepStack's usual 5000 belongs to AirPlay on a Mac, and to Frigate itself

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add_search_options(parser)
    parser.add_argument("more", nargs="*", metavar="MODEL", help="further models to search each picture with")
    parser.add_argument("--classes", type=NAMES.from_text or str, help="report only these, separated by commas")
    parser.add_argument("--port", type=int, default=PORT, help=f"default: {PORT}")
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1, or all of them with a token)")
    parser.add_argument("--token", help="the key that requests must give (default: the variable EXDET_SERVE_TOKEN)")


def run(args: argparse.Namespace) -> None:
    start_log()
    stopping, watchdog = catch_stop_signals(), Watchdog()
    shares = share_classes({name: exdet.load(name) for name in [args.model, *args.more]}, args.classes)
    api = DetectionApi(shares, args.min_size, args.max_size, args.threshold)
    token = args.token or os.environ.get("EXDET_SERVE_TOKEN") or None
    address = listen_on(args.host, args.port, token)
    server = WebServer(address, api.respond, token=token, token_field="api_key", max_body=MAX_REQUEST_BYTES)
    with closing(server):
        labels = ", ".join(label for _, labels in shares for label in labels)
        log.info("looking for %s in pictures posted to %sv1/vision/detection", labels, server.url)
        notify("READY=1")
        while not stopping():
            watchdog.feed()
            time.sleep(TICK_SECONDS)


def listen_on(host: str | None, port: int, token: str | None) -> str:
    host = host or ("0.0.0.0" if token else "127.0.0.1")
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"
