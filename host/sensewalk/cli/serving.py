"""What the commands that serve a page share."""

import contextlib
import time
import webbrowser
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sensewalk.cli.app import show

if TYPE_CHECKING:
    from sensewalk.support.web import Site

PortOption = Annotated[
    int,
    typer.Option(
        min=0, max=65535, metavar="N", help="The port of the local page. With 0, a free port is chosen."
    ),
]
BrowserFlag = Annotated[
    bool, typer.Option(help="Open the page in a browser. With --json, it is never opened.")
]
PhoneFlag = Annotated[
    bool, typer.Option("--phone", help="Also serve a phone on the same network, and show a QR code for it.")
]
PhoneAddress = Annotated[
    str | None,
    typer.Option(
        metavar="IP",
        help="As --phone, on this address of the computer. Use it if there are several networks.",
    ),
]


def show_and_wait(site: "Site", text: str, fields: dict[str, Any], *, browser: bool, as_json: bool) -> None:
    """Print where the page is, open it, and return at Ctrl-C."""
    if site.phone_url:
        text += f"\n\nOn the phone, scan this code or open {site.phone_url}\n{site.qr_text()}"
    with contextlib.suppress(KeyboardInterrupt):
        show({"url": site.url, "phone_url": site.phone_url, **fields}, text, as_json=as_json)
        if browser and not as_json:
            webbrowser.open(site.url)
        while True:
            time.sleep(60)
