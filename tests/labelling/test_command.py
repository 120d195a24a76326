"""`exdet label` as a process: whom it serves, what it refuses, and a live source."""

import socket
import threading
import time
from contextlib import suppress

import cv2
import pytest

import scenes
from exdet.cli import main
from labelling.rig import Command, files_of, opened, wait_for, write_photos

TOKEN = "correct-horse-battery"


def test_it_serves_only_its_own_pictures_to_its_own_page(tmp_path):
    write_photos(tmp_path, [9])
    with Command(write_photos(tmp_path / "in", [0]), "-o", tmp_path / "out") as command:
        wait_for(lambda: not command.state()["is_reading"])
        key = command.post("next", passed=[]).json()["key"]
        assert command.get(f"picture?key={key}").headers["content-type"] == "image/jpeg"
        for path in ("0.jpg", "picture?key=../9.jpg", f"picture?key={tmp_path}/9.jpg", "%2e%2e/api.py", "train"):
            assert command.get(path).status_code == 404
        assert command.get("state", headers={"Host": "other.example"}).status_code == 403
        assert command.get("state", headers={"Origin": "http://other.example"}).status_code == 403
        for box in (
            {},
            3,
            {"label": 1, "edges": [1, 1, 9, 9]},
            {"label": "", "edges": [1, 1, 9, 9]},
            {"label": "a", "edges": ["nan", 1, 9, 9]},
        ):
            assert command.post("labels", key=key, before=[], after=[box], status=None).status_code == 400
    assert not (tmp_path / "out").exists() and "nothing was labelled" in command.said


def test_a_token_guards_every_path(tmp_path):
    with Command(write_photos(tmp_path / "in", [0]), "-o", tmp_path / "out", "--token", TOKEN) as command:
        assert [command.get(path).status_code for path in ("", "state")] == [401, 401]
        assert command.get("state", auth=("", TOKEN)).ok


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in -o out --page 0.0.0.0:0", "set a token"),
        ("missing.mp4 -o out", "missing.mp4 does not exist"),
        ("-o out", "nothing to label"),
        ("broken.mp4 -o out", "found no picture that can be read"),
        ("in -o broken.mp4", "is a file"),
        ("in -o out --model m.onnx", "must end in .exd"),
        ("in -o out --frames 3", "are for a teacher"),
        ("in -o out --teacher any", "needs --classes"),
    ],
)
def test_refusals(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("exdet_trainer.commands.label.HEAD_START", 60)  # however busy the machine, nothing is served
    write_photos(tmp_path / "in", [0])
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    before = files_of(tmp_path)
    assert main(["label", *arguments.split(), "--no-browser"]) == 1
    assert message in capsys.readouterr().err and files_of(tmp_path) == before


def test_a_stream_gives_a_frame_for_each_change_of_scene(tmp_path):
    scene = [0]

    def serve(listener):
        with suppress(OSError), listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
            while True:
                jpeg = cv2.imencode(".jpg", scenes.scene(scene[0])[0])[1].tobytes()
                client.sendall(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.04)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        with opened(tmp_path, f"http://127.0.0.1:{listener.getsockname()[1]}/video") as (folder, _):
            wait_for(folder.pictures)
            time.sleep(1.5)
            assert len(folder.pictures()) == 1
            scene[0] = 1
            wait_for(lambda: len(folder.pictures()) == 2)
