import base64
import json
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler

import pytest

from exdet.errors import ExdetError
from exdet.service import webhook
from exdet.service.report import Report
from exdet.service.webhook import Webhook
from service.rig import PASSWORD, Service, http_server, wait_for


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(webhook, "FIRST_PAUSE", 0.01)


@contextmanager
def receiver(answer=lambda event: 200):
    """An address with secrets all over it, and the requests that it gets. An answer of None hangs up."""
    requests = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers, event))
            if status := answer(event):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

    with http_server(Receiver) as url:
        yield url.replace("//", f"//me:{PASSWORD}%40@") + f"/hook/{PASSWORD}?key=é {PASSWORD}", requests


def events(*numbers):
    return Report(events=[{"id": number} for number in numbers])


def test_every_event_of_a_clip_arrives_before_the_service_ends(clip):
    with receiver() as (url, requests), Service("person", "--source", clip, "--webhook", url) as service:
        assert service.finish() == 0
    assert [event for *_, event in requests] == service.events != []
    path, headers, _ = requests[0]
    assert (path, headers["Content-Type"]) == (f"/hook/{PASSWORD}?key=%C3%A9%20{PASSWORD}", "application/json")
    assert base64.b64decode(headers["Authorization"].split()[1]).decode() == f"me:{PASSWORD}@"


def test_a_stalled_receiver_holds_nothing_up_and_gets_the_events_in_order():
    released = threading.Event()
    with receiver(lambda _: released.wait() and 200) as (url, requests), closing(Webhook(url)) as hook:
        for number in range(50):
            hook.send(events(number))
        wait_for(lambda: requests)
        released.set()
    assert [event["id"] for *_, event in requests] == list(range(50))


def test_failures_are_tried_again_but_refusals_and_redirects_are_not(caplog):
    answers = {1: iter([None, 503, 429, 204]), 2: iter([404]), 3: iter([307]), 4: iter([500] * 5), 5: iter([200])}
    with receiver(lambda event: next(answers[event["id"]])) as (url, requests), closing(Webhook(url)) as hook:
        hook.send(events(*answers))
        wait_for(lambda: requests and requests[-1][2]["id"] == 5)
    assert [event["id"] for *_, event in requests] == [1] * 4 + [2, 3] + [4] * 5 + [5]
    assert all(words in caplog.text for words in ("cannot be reached", "answers 404", "never got 3 events"))
    assert PASSWORD not in caplog.text and "127.0.0.1" not in caplog.text


def test_a_receiver_that_is_away_does_not_keep_the_service_from_ending(caplog):
    with receiver(lambda _: None) as (url, _), closing(Webhook(url)) as hook:
        hook.send(events(1, 2))
    assert "never got 2 events" in caplog.text


@pytest.mark.parametrize("url", [PASSWORD, f"ftp://a/{PASSWORD}", f"http://me:{PASSWORD}/@a", f"http://a/#{PASSWORD}"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(ExdetError, match="webhook must be") as error:
        Webhook(url)
    assert PASSWORD not in str(error.value)
