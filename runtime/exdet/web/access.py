"""Who may ask: this machine's programs and its own pages, or whoever has the token."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress

from exdet.errors import ExdetError
from exdet.web.messages import Refusal, Request

TOKEN_PATTERN, TOKEN_RULE = r"[!-~]{12,}", "12 or more characters, no spaces"


def listening_address(address: str, token: str | None) -> tuple[str, int]:
    """The host and port of [HOST:]PORT, which must be loopback unless there is a token."""
    parts = re.fullmatch(r"(?:([A-Za-z0-9.-]{1,63}|\[[0-9A-Fa-f:]+\]):)?([0-9]{1,5})", address)
    if not parts or int(parts[2]) > 65535:
        raise ExdetError("the address to serve on must be a port or HOST:PORT, such as 8080 or 0.0.0.0:8080")
    host = parts[1] or "127.0.0.1"
    if token is not None and not re.fullmatch(TOKEN_PATTERN, token):
        raise ExdetError(f"the token must be {TOKEN_RULE}")
    if not token and not _is_loopback(host):
        raise ExdetError(f"{host} is open to the network: set a token, or give only the port")
    return host, int(parts[2])


def check_site(request: Request, token: str | None) -> None:
    """Refuse what another web site makes a browser ask."""
    headers = request.headers
    host = headers.get("host", "localhost")
    # Any site can point a name of its own at the loopback address.
    if not token and not _is_loopback(re.sub(r":[0-9]*$", "", host)):
        raise Refusal(403, "ask for this as localhost, or set a token")
    # Any site can post a form, and the browser adds the password that it remembers. Behind a proxy, Host may not be
    # the name that the browser used, so its own verdict comes first.
    foreign = "origin" in headers and headers["origin"].partition("://")[2].lower() != host.lower()
    if foreign and headers.get("sec-fetch-site") != "same-origin":
        raise Refusal(403, "pages of other sites may not use this")


def has_token(request: Request, token: str, field: str | None = None) -> bool:
    """Whether it comes as a bearer's token, as any user's password, or in the form's `field`."""
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    offers = [credentials.encode(), request.form.get(field, b"") if field else b""]
    if scheme.lower() == "basic":
        with suppress(ValueError):
            offers.append(base64.b64decode(credentials).partition(b":")[2])
    return any(hmac.compare_digest(offer, token.encode()) for offer in offers)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"
