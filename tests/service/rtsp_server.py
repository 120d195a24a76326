"""An H.264 camera on loopback, made of GStreamer's RTSP server. It runs under the system's Python, which has `gi`.

    rtsp_server.py PORT USER PASSWORD RAW_I420_FILE WIDTH HEIGHT FPS

Frame `int(time.time() * FPS)` of the looped file is sent at that time, so a client knows the age of what it sees.
"""

import mmap
import sys
import threading
import time
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

port, user, password, path = sys.argv[1:5]
width, height, fps = map(int, sys.argv[5:8])
frame_bytes = width * height * 3 // 2
with Path(path).open("rb") as file:
    clip = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def play(source, ended):
    while not ended.is_set():
        number = int(time.time() * fps) + 1
        time.sleep(max(number / fps - time.time(), 0))
        start = number * frame_bytes % len(clip)
        source.emit("push-buffer", Gst.Buffer.new_wrapped(clip[start : start + frame_bytes]))


def on_client(_, media):
    ended = threading.Event()
    media.connect("unprepared", lambda _: ended.set())
    threading.Thread(target=play, args=(media.get_element().get_by_name("clip"), ended), daemon=True).start()


Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "( appsrc name=clip is-live=true do-timestamp=true format=time"
    f" caps=video/x-raw,format=I420,width={width},height={height},framerate={fps}/1"
    f" ! x264enc tune=zerolatency speed-preset=ultrafast threads=1 key-int-max={fps}"
    " ! rtph264pay name=pay0 config-interval=-1 )"
)
factory.connect("media-configure", on_client)
role = "viewer, media.factory.access=(boolean)true, media.factory.construct=(boolean)true"
factory.add_role_from_structure(Gst.Structure.new_from_string(role))
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
auth = GstRtspServer.RTSPAuth()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/live", factory)
server.attach(None)
GLib.MainLoop().run()
