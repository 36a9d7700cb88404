"""`serve`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sensewalk.study.folder import Study
from sensewalk.support.files import StrPath
from sensewalk.support.web import Site


@dataclass(frozen=True, kw_only=True)
class Console(Site):
    """A console that is being served, at `url` and perhaps at `phone_url`."""

    study: Path  # the folder that it works in


@contextmanager
def serve(
    study: StrPath = ".",
    *,
    simulated: bool = False,
    ble: bool = False,
    port: int = 0,
    phone: bool = False,
    phone_address: str | None = None,
) -> Iterator[Console]:
    """Serve the field console, a page from which a field day is run, while a `with` block runs.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    simulated : bool
        Rehearse on simulated kits. They record into a folder beside the study, which is left as it is.
        In a folder that is no study, they record into `rehearsal`.
    ble : bool
        Look over Bluetooth for the devices that are on no cable. The page has a switch for this too.
    port : int
        The port to serve on. With 0, a free one is taken.
    phone : bool
        Also serve a phone on the same network.
    phone_address : str, optional
        The same, on this address of the computer. It is needed if the computer is on several networks.

    Yields
    ------
    Console
        Open its `url` in a browser, or its `phone_url` on the phone. `study` is the folder that it works in.

    Examples
    --------
    >>> with sw.serve("river") as console:  # doctest: +SKIP
    ...     input(f"Open {console.url}, and press Enter at the end of the day.")
    """
    from sensewalk.console.address import Address
    from sensewalk.console.app import Desk
    from sensewalk.console.rehearsal import rehearsal_of, simulated_kits

    opened = rehearsal_of(Path(study)) if simulated else Study(study)
    address = Address(opened)
    with (
        address.reserved(),
        ExitStack() as kits,  # switched off last, when no job needs them
        closing(Desk(opened, ble=ble)) as desk,
        address.serving(desk.app(), port=port, phone=phone_address or phone) as site,
    ):
        desk.phone = {"url": site.phone_url, "qr": site.qr_data_uri()} if site.phone_url else None
        try:
            if simulated:
                desk.notice = (
                    "This is a rehearsal. The devices are simulated, and their signals are synthetic."
                )
                kits.enter_context(simulated_kits(opened))
            yield Console(**vars(site), study=opened.folder)
        finally:
            if not desk.has_walks:  # else a phone may hold marks that it can send only to this address
                address.forget()
