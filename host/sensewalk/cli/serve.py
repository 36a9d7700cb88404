"""`serve`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import app
from sensewalk.cli.options import HERE, JsonFlag, StudyOption
from sensewalk.cli.serving import BrowserFlag, PhoneAddress, PhoneFlag, PortOption, show_and_wait
from sensewalk.errors import InputError


@app.command()
def serve(
    folder: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="The study folder. Default: the current folder.")
    ] = None,
    simulated: Annotated[
        bool,
        typer.Option("--simulated", help="Rehearse on simulated kits, in a folder beside the study."),
    ] = False,
    ble: Annotated[
        bool, typer.Option("--ble", help="Look over Bluetooth for the devices that are on no cable.")
    ] = False,
    phone: PhoneFlag = False,
    phone_address: PhoneAddress = None,
    port: PortOption = 0,
    browser: BrowserFlag = True,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Run a field day from a page in the browser, until you press Ctrl-C."""
    if folder and study not in (HERE, folder):
        raise InputError(f"Two studies are named, {folder} and {study}. Give one.")
    with sw.serve(
        folder or study, simulated=simulated, ble=ble, port=port, phone=phone, phone_address=phone_address
    ) as console:
        lines = [f"The console is at {console.url}", "Leave this window open. Ctrl-C closes the console."]
        lines += [
            f"This rehearsal records into {console.study}, which you may delete afterwards."
        ] * simulated
        show_and_wait(console, "\n".join(lines), {"study": console.study}, browser=browser, as_json=as_json)
