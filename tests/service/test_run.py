"""`exdet run` as a process, against real servers."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import exdet
from service.rig import PASSWORD, STAND_IN, Service, Subscriber, free_port, get, send_signal, wait_for, write_clip
from service.stand_in import walk


def kinds(service):
    return [event["event"] for event in service.events]


def test_a_file_gives_its_events_and_snapshots_and_ends(clip, tmp_path):
    with Service("person", "--source", clip, "--snapshots", tmp_path, "--flip", "horizontal") as service:
        assert service.finish() == 0
    assert kinds(service) == ["enter", "leave"]
    assert service.events[0]["xyxy"] == [258, 100, 282, 160]
    picture = tmp_path / service.events[0]["snapshot"]
    assert set(tmp_path.iterdir()) == {picture, picture.with_suffix(".json")}


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_systemd_hears_of_start_life_and_a_clean_stop(clip, stop):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"exdet-test-{os.getpid()}"
        systemd.bind("\0" + name)
        systemd.settimeout(30)
        with Service("person", "--source", clip, "--fps", 10, NOTIFY_SOCKET="@" + name, WATCHDOG_USEC="3") as service:
            heard = iter(lambda: systemd.recv(100), b"STOPPING=1")
            assert [next(heard) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"STATUS=watching"]
            next(message for message in heard if service.events)
            service.process.send_signal(stop)
            list(heard)
            assert service.finish() == 0
    assert kinds(service) == ["enter", "leave"]


@pytest.mark.parametrize("libraries", ["workstation", "Debian"])
def test_a_killed_or_stalled_stream_is_picked_up_again(libraries, rtsp_camera, broker, system_python):
    port, runtime = free_port(), Path(exdet.__file__).parents[1]
    on_debian = {"command": (system_python, "-B", STAND_IN[1]), "PYTHONPATH": str(runtime)}
    arguments = ["person", "--source", rtsp_camera.url, "--timeout", 0.5, "--mqtt", broker.url, "--name", "door"]
    camera = rtsp_camera
    faults = [(camera.kill, camera.start)]
    faults += [(lambda: send_signal(camera.process, "SIGSTOP"), lambda: send_signal(camera.process, "SIGCONT"))]
    with (
        Subscriber(broker) as subscriber,
        Service(*arguments, "--page", port, **on_debian if libraries == "Debian" else {}) as service,
    ):
        for fail, mend in faults:
            wait_for(lambda: int(subscriber.latest("exdet/door/count/person") or 0) > 0)
            fail()
            wait_for(lambda: subscriber.latest("exdet/door/status") == b"offline")
            assert subscriber.latest("exdet/door/count/person") == b"0"
            assert PASSWORD.encode() not in get(port, "/status")[1]
            mend()
        wait_for(lambda: get(port, "/health")[0] == 200)
        assert service.stop() == 0
        wait_for(lambda: len(subscriber.payloads("exdet/door/events")) == len(service.events))
    assert kinds(service).count("enter") == kinds(service).count("leave") >= 2
    assert not any(PASSWORD.encode() in payload for _, payload in subscriber.messages)


def test_an_http_stream_that_starts_late_is_read(clip, program):
    url = f"http://127.0.0.1:{free_port()}/video"
    with Service("person", "--source", f"{url}?password={PASSWORD}", OPENCV_FFMPEG_DEBUG="1") as service:
        wait_for(lambda: "does not open" in service.log)
        serving = ["-v", "quiet", "-re", "-stream_loop", "-1", "-i", clip, "-f", "mpjpeg", "-listen", "1", url]
        with subprocess.Popen([program("ffmpeg"), *serving], stdin=subprocess.DEVNULL) as server:
            try:
                wait_for(lambda: service.events)
                assert service.stop() == 0
            finally:
                server.kill()


def test_a_wrong_camera_password_is_explained_but_not_shown(rtsp_camera):
    with Service("person", "--source", rtsp_camera.url.replace(PASSWORD, PASSWORD + "x")) as service:
        wait_for(lambda: "check the address, user and password" in service.log)
        assert service.stop() == 0


def test_a_camera_that_never_answers_does_not_delay_stopping():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/"
        with Service("person", "--source", url, "--timeout", 600) as service, silent.accept()[0]:
            assert service.stop() == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--source", "missing.mp4"], "no source missing.mp4"),
        (["--source", __file__], "not a video"),
        (["--source", f"rstp://me:{PASSWORD}@127.0.0.1/"], "no source rstp://127.0.0.1"),
        (["--source", __file__, "--size", "640x480"], "size is for"),
        (["--sorce", f"rtsp://me:{PASSWORD}@127.0.0.1/"], "unrecognized arguments: --sorce"),
        ([f"rtsp://me:{PASSWORD}@127.0.0.1/"], "an address goes after --source"),
    ],
)
def test_bad_input_gets_a_message(arguments, message):
    with Service("person", *arguments) as service:
        assert service.finish() != 0
    assert message in service.log.splitlines()[-1]


def test_several_cameras_and_models_share_one_process_and_each_source_is_read_once(clip, tmp_path, broker):
    write_clip(tmp_path / "blue.mkv", [image[:, ::-1, ::-1] for image in walk()])
    (tmp_path / "exdet.toml").write_text(f"""
        model = ["person", "blue"]
        snapshots = "snapshots"
        mqtt = "{broker.url}"
        cameras.door = {{ source = '{clip}', lines.gate = [[0.5, 0], [0.5, 1]] }}
        cameras.step = {{ source = '{clip}', model = "cat" }}
        cameras.yard = {{ source = "blue.mkv", lines.gate = [[0.5, 0], [0.5, 1]] }}
    """)
    with Subscriber(broker) as subscriber, Service("--config", tmp_path / "exdet.toml") as service:
        assert service.finish() == 0
        wait_for(lambda: subscriber.latest("exdet/door/crossings/person/gate/right") == b"1")
        wait_for(lambda: subscriber.latest("exdet/yard/crossings/blue/gate/left") == b"1")
    assert sorted((event["camera"], event["class"], event["event"]) for event in service.events) == [
        *(("door", "person", kind) for kind in ("cross", "enter", "leave")),
        *(("step", "cat", kind) for kind in ("enter", "leave")),
        *(("yard", "blue", kind) for kind in ("cross", "enter", "leave")),
    ]
    assert service.log.count("walk.mkv has ended, after 40 frames") == 1
    assert len(list((tmp_path / "snapshots").glob("*.jpg"))) == 3


def test_a_source_that_fails_leaves_the_others_running_and_sets_the_status(clip, tmp_path):
    cut = tmp_path / "cut.mkv"
    cut.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    with Service("person", "--source", cut, "--fps", 1000, "--source", clip, "--fps", 30, "--name", "pi") as service:
        assert service.finish() == 1
    assert "the other cameras go on" in service.log
    last_frames = {event["camera"]: event["frame"] for event in service.events if event["event"] == "leave"}
    assert last_frames["pi-1"] < last_frames["pi-2"] == 39


def test_the_service_ends_with_the_reader_of_its_events(clip):
    command = [*STAND_IN, "run", "person", "--source", clip, "--source", "rtsp://127.0.0.1:{}/"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        command[-1] = command[-1].format(silent.getsockname()[1])
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert process.wait(30) == 0
            assert b"Traceback" not in process.stderr.read()
