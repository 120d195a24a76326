import base64
import http.client
import json
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from exdet.errors import ExdetError
from exdet.web import listener, reading
from exdet.web.messages import json_response
from exdet.web.server import WebServer

TOKEN = "correct-horse-battery"
MULTIPART = {"Content-Type": 'multipart/form-data; boundary="edge"'}


def echo(request):
    if request.path == "/bug":
        raise KeyError(TOKEN)
    if request.path == "/json":
        return json_response(request.json())
    form = {name: value.decode("latin-1") for name, value in request.form.items()}
    return json_response({"path": request.path, "query": request.query, "size": len(request.body), "form": form})


@contextmanager
def client(**options):
    with (
        closing(WebServer("0", echo, **{"max_body": 1000} | options)) as web,
        closing(http.client.HTTPConnection("127.0.0.1", web.port, timeout=10)) as connection,
    ):
        yield connection


def ask(connection, method="GET", path="/", body=None, **headers):
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def raw(connection):
    return socket.create_connection((connection.host, connection.port), 10)


def test_one_connection_carries_many_requests():
    with client() as connection:
        _, answer = ask(connection, path="/a%20b?c=d%26")
        assert (answer["path"], answer["query"]) == ("/a b", {"c": "d&"})
        first = connection.sock
        assert ask(connection, "PUT", "/json", b"[1]") == (200, [1])
        assert ask(connection, "POST", "/json", iter([b"[1", b",2]"])) == (200, [1, 2])
        assert ask(connection, "POST", "/json", b"[1")[0] == 400
        status, answer = ask(connection, path="/bug")
        assert status == 500 and TOKEN not in answer["error"]
        assert connection.sock is first


def test_a_form_gives_its_fields_exactly():
    body = (
        b'--edge\r\nContent-Disposition: form-data; filename="x"; name="image"\r\n\r\n\xff\r\n\r\n--\r\n\r\n'
        b"--edge\r\nContent-Type: text/plain\r\ncontent-disposition: form-data; name=empty\r\n\r\n\r\n--edge--\r\n"
    )
    with client() as connection:
        _, answer = ask(connection, "POST", "/", body, **MULTIPART)
    assert answer["form"] == {
        "image": "\xff\r\n\r\n--\r\n",
        "empty": "",
    }


def test_the_token_is_a_password_a_bearers_or_a_named_field():
    basic = "Basic " + base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with client(token=TOKEN) as connection:
        for wrong in ("", "Bearer é", "Basic é", basic[:-4]):
            assert ask(connection, Authorization=wrong)[0] == 401
        assert ask(connection, "POST", "/", f"key={TOKEN}")[0] == 401
        for right in (basic, f"Bearer {TOKEN}"):
            assert ask(connection, Authorization=right, Host="pi.example")[0] == 200
    with client(token=TOKEN, token_field="key") as connection:
        assert ask(connection, "POST", "/", f"key={TOKEN}")[0] == ask(connection, Authorization=basic)[0] == 200
        assert ask(connection, "POST", "/", f"key={TOKEN}x")[0] == ask(connection)[0] == 401


def test_other_sites_are_refused():
    with client() as connection:
        own = f"127.0.0.1:{connection.port}"
        assert ask(connection, Host=f"LOCALHOST:{connection.port}")[0] == 200
        assert ask(connection, Host=f"camera.example:{connection.port}")[0] == 403
        assert ask(connection, "POST", Origin=f"http://{own}")[0] == 200
        for other in ("http://site.example", "null", "http://127.0.0.1:1"):
            assert ask(connection, "POST", Origin=other)[0] == 403


def test_a_server_without_bodies_is_read_only():
    with client(max_body=0) as connection:
        assert ask(connection, "POST")[0] == 405


@pytest.mark.parametrize(
    ("address", "token", "message"),
    [("0.0.0.0:0", None, "set a token"), ("99999", None, "port"), ("on", None, "port"), ("0", "short", "12 or more")],
)
def test_an_unsafe_or_bad_address_is_refused(address, token, message):
    with pytest.raises(ExdetError, match=message):
        WebServer(address, echo, token=token)


def test_closing_frees_the_port_and_ends_the_threads():
    with client() as connection:
        ask(connection)
    WebServer(str(connection.port), echo).close()
    for thread in threading.enumerate():
        if thread.name == "exdet-web":
            thread.join(10)
            assert not thread.is_alive()


def test_a_taken_port_is_explained():
    with client() as connection, pytest.raises(ExdetError, match=f"cannot serve on {connection.port}"):
        WebServer(str(connection.port), echo)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1001\r\n\r\n", b"413"),
        (b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1000\r\n\r\n", b"100"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\n", b"413"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n-1\r\n", b"400"),
        (b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", b"400"),
        (b"GET / HTTP/1.1\r\n" + b"A: %s\r\n" % bytes(9000).replace(b"\0", b"a") * 10, b"413"),
        (b"hello\r\n", b"400"),
    ],
    ids=range(7),
)
def test_a_request_is_judged_before_its_body_comes(sent, status):
    with client() as connection, raw(connection) as link:
        link.sendall(sent)
        assert link.recv(100).split()[1] == status


def test_a_client_that_sends_too_much_anyway_hears_why():
    with client(max_body=4_000_000) as connection:
        status, answer = ask(connection, "POST", "/", bytes(12_000_000))
        assert (status, answer["error"]) == (413, "the request is too large: the most is 4,000,000 bytes")


@pytest.mark.parametrize("start", [b"GET /", b"POST / HTTP/1.1\r\nContent-Length: 1000\r\n\r\n"])
def test_a_trickle_is_cut_off(monkeypatch, start):
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0.3)
    with client() as connection, raw(connection) as link:
        link.sendall(start)
        link.settimeout(0.05)
        answer = b""
        for _ in range(200):
            with suppress(TimeoutError):
                answer = link.recv(100)
                break
            link.sendall(b"a")
        assert answer.startswith(b"HTTP/1.1 408")


def test_connections_are_limited_and_their_places_come_back(monkeypatch):
    monkeypatch.setattr(listener, "MOST_CONNECTIONS", 3)
    with client() as connection:
        with ExitStack() as stack:
            for _ in range(3):
                link = stack.enter_context(raw(connection))
                link.sendall(b"GET / HTTP/1.1\r\n\r\n")
                assert link.recv(1000).startswith(b"HTTP/1.1 200")
            assert stack.enter_context(raw(connection)).recv(1) == b""
        for _ in range(100):
            with suppress(OSError):
                assert ask(connection)[0] == 200
                return
            connection.close()
            time.sleep(0.05)
        pytest.fail("no place came back")
