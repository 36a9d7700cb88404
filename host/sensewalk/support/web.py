"""The server of the pages that people work in, and its guards.

Any site that is open in a browser can send requests to this computer, and with `phone` so can anyone on
its network. So each request must carry the secret in the page's address, name one of the addresses that
are served (against DNS rebinding), and come from the page itself.
"""

import io
import ipaddress
import logging
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pydantic

from sensewalk.errors import InputError

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

    from flask import Flask

Model = TypeVar("Model", bound=pydantic.BaseModel)

LOOPBACK = "127.0.0.1"
MOST_BODY_BYTES = 16 * 1024

_THREADS = 8
_STOP_POLL_S = 0.1
_HEADERS = {
    # Bokeh styles its plots inline. No inline script may run.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Windows' registry may give other types, and a browser then refuses the file.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
# The networks of containers, virtual machines and VPNs, which a phone is not on.
_VIRTUAL = re.compile(
    r"docker|br-|veth|virbr|vmnet|vbox|virtual|vmware|u?tun|tap|wg|tailscale", re.IGNORECASE
)


@dataclass(frozen=True)
class Site:
    """Where a page is being served."""

    port: int
    secret: str
    phone_host: str | None = None

    @property
    def url(self) -> str:
        return self._url(LOOPBACK)

    @property
    def phone_url(self) -> str | None:
        return self._url(self.phone_host) if self.phone_host else None

    def qr_text(self) -> str:
        """The phone's address as a QR code for a terminal."""
        import segno

        segno.make_qr(self.phone_url or self.url).terminal(text := io.StringIO(), compact=True)
        return text.getvalue()

    def qr_data_uri(self) -> str:
        """The same as the source of an image."""
        import segno

        return str(segno.make_qr(self.phone_url or self.url).svg_data_uri(scale=6, light="white"))

    def _url(self, host: str) -> str:
        return f"http://{host}:{self.port}/{self.secret}/"


def page_app(folder: Path) -> "Flask":
    """An application that serves the files in `folder`, with page.html at its root. Errors are JSON."""
    from flask import Flask
    from werkzeug.exceptions import HTTPException

    app = Flask(__name__, static_folder=None)
    app.add_url_rule("/", "page", lambda: page_file(folder, "page.html"))
    app.add_url_rule("/<name>", "file", lambda name: page_file(folder, name))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


def page_file(folder: Path, name: str) -> Any:
    from flask import send_from_directory

    return send_from_directory(folder, name, mimetype=_TYPES.get(Path(name).suffix))


def posted(model: type[Model]) -> Model:
    """The body of the present request. One that does not fit the model is refused."""
    from flask import abort, request

    try:
        return model.model_validate_json(request.get_data())
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        abort(HTTPStatus.BAD_REQUEST, f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.")


@contextmanager
def serving(
    app: "Flask", *, port: int = 0, phone: bool | str = False, secret: str | None = None
) -> Iterator[Site]:
    """Serve on this computer while the block runs. Requests that are under way at its end are finished.

    With `phone`, also serve on this computer's address in its local network, or on the address given.
    """
    from waitress import wasyncore
    from waitress.server import create_server

    phone_host = (network_address() if phone is True else _checked_address(phone)) if phone else None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a request that waits is no fault
    with ExitStack() as running:
        sockets = [running.enter_context(_listening(LOOPBACK, port))]
        site = Site(sockets[0].getsockname()[1], secret or secrets.token_urlsafe(16), phone_host)
        if phone_host and phone_host != LOOPBACK:
            sockets.append(running.enter_context(_listening(phone_host, site.port)))
        channels: dict[int, Any] = {}
        server = create_server(
            _guarded(app, site),
            channels,
            sockets=sockets,
            threads=_THREADS,
            max_request_body_size=MOST_BODY_BYTES,
            max_request_header_size=4 * MOST_BODY_BYTES,
            ident=None,
        )
        is_ending = threading.Event()

        def run() -> None:  # waitress's own `run` cannot be ended from another thread
            while not is_ending.is_set():
                wasyncore.loop(_STOP_POLL_S, map=channels, count=1)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield site
        finally:
            server.task_dispatcher.shutdown()
            is_ending.set()
            thread.join()
            wasyncore.close_all(channels)


def network_address() -> str:
    """This computer's address on its local network, from the list of its interfaces. Nothing is sent."""
    import psutil

    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        each.address
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in running and not _VIRTUAL.match(name) and each.family == socket.AF_INET
        if (ip := ipaddress.ip_address(each.address)).is_private and not (ip.is_loopback or ip.is_link_local)
    ]
    if not found:
        raise InputError("This computer is on no local network. Connect it to the phone's hotspot or Wi-Fi.")
    if len(found) > 1:
        raise InputError(
            f"This computer is on several networks, as {' and '.join(found)}. Give the address on the "
            f"phone's network, as in `phone_address={found[0]!r}`."
        )
    return found[0]


def _checked_address(typed: str) -> str:
    try:
        address = ipaddress.IPv4Address(typed.strip())
    except ValueError as error:
        raise InputError(f"'{typed}' is not an address such as 192.168.1.20.") from error
    if address.is_unspecified or address.is_global:
        raise InputError(
            f"{address} could open the page to the internet. Give an address on a local network."
        )
    return str(address)


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        if host != LOOPBACK:
            raise InputError(f"{host} cannot be served on. Is it this computer's address?") from error
        raise PortError(f"Port {port} cannot be used. Leave `port=` out to take a free one.") from error


class PortError(InputError):
    """Another program listens on that port."""


def _guarded(app: "WSGIApplication", site: Site) -> "WSGIApplication":
    """Passes on only the page's own requests, with the secret taken off their paths. None is logged."""
    from werkzeug.datastructures import Headers
    from werkzeug.wrappers import Request, Response

    names = filter(None, (LOOPBACK, "localhost", site.phone_host))
    hosts = {f"{name}:{site.port}" for name in names}

    def guard(environ: "WSGIEnvironment", start_response: "StartResponse") -> Any:
        def start_with_headers(status: str, headers: list[tuple[str, str]], *exc_info: Any) -> Any:
            merged = Headers(headers)
            merged.update(_HEADERS)
            return start_response(status, merged.to_wsgi_list(), *exc_info)

        request, host = Request(environ), environ.get("HTTP_HOST")
        secret, slash, route = environ["PATH_INFO"][1:].partition("/")
        is_ours = (
            host in hosts
            and request.origin in (None, f"http://{host}")
            and secrets.compare_digest(secret.encode(), site.secret.encode())
            # Another site can send a form unasked, but not JSON.
            and (request.method in ("GET", "HEAD") or request.mimetype == "application/json")
        )
        if not is_ours:
            refusal = Response("Open the address that sensewalk printed.", HTTPStatus.FORBIDDEN)
            return refusal(environ, start_with_headers)
        environ.update(SCRIPT_NAME=f"/{secret}", PATH_INFO=slash + route)
        return app(environ, start_with_headers)

    return guard
