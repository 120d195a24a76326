import json
import re
import subprocess
from collections import Counter
from contextlib import closing

import pytest

from exdet.errors import ExdetError
from exdet.service.home_assistant import Topics, discovery_message, removals
from exdet.service.mqtt import Mqtt
from exdet.service.report import Report
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from service.rig import PASSWORD, Broker, Service, Subscriber, send_signal, wait_for
from service.stand_in import scene

TRIANGLE = [[0, 0], [1, 0], [1, 1]]
SETTINGS = Settings(name="door", zones={"step": TRIANGLE}, lines={"gate": TRIANGLE[:2]}, mqtt_pictures=True)
COUNTS = Counter({(None, "person"): 2}), Counter({("gate", "person", "up"): 7})
ENTRY = Report(None, Frame((scene(),), 0.0, 0), [], *COUNTS, [{"event": "enter"}])
DISCOVERY = "homeassistant/device/exdet-door/config"


def connect(url, settings=SETTINGS):
    return closing(Mqtt(url, settings, ["person"]))


def test_a_late_subscriber_finds_every_topic_that_discovery_names(broker):
    with Subscriber(broker) as early, connect(broker.url) as mqtt:
        wait_for(lambda: early.latest("exdet/door/status") == b"offline")
        mqtt.send(ENTRY)
        wait_for(lambda: early.latest("exdet/door/status") == b"online")
        with Subscriber(broker) as late:
            wait_for(lambda: len(late.messages) == 8)
    config = json.loads(late.latest(DISCOVERY))
    assert config["device"]["identifiers"] and config["origin"]["name"]
    assert late.payloads(config["availability_topic"])[0] == b"online"
    states = {
        entity["name"]: late.latest(entity.get("state_topic") or entity["topic"])[:2]
        for entity in config["components"].values()
    }
    assert states == {
        **{"person": b"2", "person count": b"2", "person in step": b"0", "person in step count": b"0"},
        **{"person going up across gate": b"7", "person going down across gate": b"0"},
        "last entry": b"\xff\xd8",
    }


def test_entities_that_are_gone_are_emptied_and_then_left_out(broker):
    with Subscriber(broker) as subscriber:
        with connect(broker.url) as mqtt:
            wait_for(lambda: subscriber.latest(DISCOVERY))
            mqtt.send(ENTRY)
        with connect(broker.url, Settings(name="door")):
            wait_for(lambda: len(subscriber.payloads(DISCOVERY)) == 3)
    before, during, after = (json.loads(payload)["components"] for payload in subscriber.payloads(DISCOVERY))
    assert (len(before), len(after)) == (7, 2)
    assert during == {key: after.get(key, {"platform": old["platform"]}) for key, old in before.items()}
    with Subscriber(broker) as late:
        wait_for(lambda: len(late.messages) >= 4)
    assert {topic for topic, _ in late.messages} == {
        DISCOVERY,
        *(f"exdet/door/{leaf}" for leaf in ("status", "owner", "count/person")),
    }


@pytest.mark.parametrize("earlier", [b"", b"\xff", b"[]", b'{"components": [1]}', b'{"components": {"a": {}}}'])
def test_nonsense_under_the_discovery_topic_removes_nothing(earlier):
    topics = Topics(SETTINGS, ["person"])
    assert removals(earlier, discovery_message(SETTINGS, topics), topics) == []


def test_two_services_of_one_name_both_say_so_but_a_restart_does_not(broker, caplog):
    with Subscriber(broker) as subscriber:
        for run in (1, 2):
            with connect(broker.url):
                wait_for(lambda run=run: len(subscriber.payloads(DISCOVERY)) == run)
    assert "another service" not in caplog.text
    with connect(broker.url), connect(broker.url):
        wait_for(lambda: caplog.text.count("another service has this name") == 2)


def test_events_are_not_lost_when_the_service_ends_at_once(broker):
    with Subscriber(broker) as subscriber:
        with connect(broker.url) as mqtt:
            mqtt.send(ENTRY)
        wait_for(lambda: subscriber.payloads("exdet/door/events"))


def test_names_stay_text_and_stay_apart():
    names = ["a b", "a/b", "a+b", "#", "{{ 1 }}", "人", "犬"]
    settings = Settings(name="$SYS/#", zones=dict.fromkeys(names, TRIANGLE))
    entities = discovery_message(settings, Topics(settings, names))["components"].values()
    assert len({entity["unique_id"] for entity in entities}) == 2 * 8 * 7
    assert len({entity["state_topic"] for entity in entities}) == 8 * 7
    assert all(re.fullmatch(r"exdet(/[\w-]+){3,4}", entity["state_topic"], re.ASCII) for entity in entities)


def test_a_restarted_broker_is_told_everything_again(broker, caplog):
    with connect(broker.url) as mqtt:
        with Subscriber(broker) as before:
            wait_for(lambda: before.messages)
        broker.kill()
        wait_for(lambda: "keep trying" in caplog.text)
        mqtt.send(ENTRY)
        broker.start()
        with Subscriber(broker) as after:
            wait_for(lambda: after.latest("exdet/door/status") == b"online")
    assert after.latest("exdet/door/count/person") == b"2"
    assert after.latest(DISCOVERY)


def test_a_frozen_broker_holds_nothing_up_and_gets_the_events_later(broker):
    with Subscriber(broker) as subscriber, connect(broker.url) as mqtt:
        wait_for(lambda: subscriber.messages)
        send_signal(broker.process, "SIGSTOP")
        for _ in range(50):
            mqtt.send(ENTRY)
        send_signal(broker.process, "SIGCONT")
        wait_for(lambda: len(subscriber.payloads("exdet/door/events")) == 50)


def test_the_last_will_reports_a_killed_service(broker, clip):
    arguments = ("person", "--source", clip, "--fps", 1, "--name", "door", "--mqtt", broker.url)
    with Subscriber(broker) as subscriber, Service(*arguments) as service:
        wait_for(lambda: subscriber.latest("exdet/door/status") == b"online")
        service.process.kill()
        wait_for(lambda: subscriber.latest("exdet/door/status") == b"offline")


def test_a_wrong_password_is_explained_but_not_shown(broker, caplog):
    with connect(broker.url.replace(PASSWORD, PASSWORD + "x")):
        wait_for(lambda: "check the user and password" in caplog.text)
    assert PASSWORD not in caplog.text


def test_tls_trusts_only_known_certificates(tmp_path, program, monkeypatch, caplog):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=broker", "-keyout", key]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate]
    subprocess.run([program("openssl"), *request], check=True, capture_output=True)
    caplog.set_level("INFO")
    with Broker(tmp_path, program("mosquitto"), f"certfile {certificate}\nkeyfile {key}\n") as broker:
        url = broker.url.replace("mqtt:", "mqtts:")
        with connect(url):
            wait_for(lambda: "certificate" in caplog.text)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with connect(url):
            wait_for(lambda: ": connected" in caplog.text)


@pytest.mark.parametrize("url", ["127.0.0.1", "http://127.0.0.1", f"mqtt://me:{PASSWORD}/@127.0.0.1", "mqtt://a..b"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(ExdetError, match="mqtt must be") as error:
        connect(url)
    assert PASSWORD not in str(error.value)
