"""The explorer's files: pages, data for their scripts, and the scripts themselves."""

import base64
import json
import shutil
import zlib
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from sensewalk.report.page import templates

_HERE = Path(__file__).parent
_BOKEH_SCRIPTS = ("bokeh.min.js", "bokeh-api.min.js")
_OWN_SCRIPTS = ("data.js", "plots.js", "signals.js", "map.js", "walk.js")

SCRIPTS = (*_BOKEH_SCRIPTS, *_OWN_SCRIPTS)  # of a walk's page, in the order in which they run

_templates = templates.overlay(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.FileSystemLoader([_HERE / "templates", _HERE / "static"]),
            jinja2.PackageLoader("sensewalk.report"),
        ]
    )
)


def page_text(template: str, title: str, **values: Any) -> str:
    return _templates.get_template(template).render(title=title, **values)


def data_script(name: str, data: object) -> str:
    """A page that is opened from a disk may run a script beside it, but may not read any other file."""
    return f"received({json.dumps(name)}, {json.dumps(data, separators=(',', ':'))});\n"


def packed(values: ArrayLike) -> dict[str, str]:
    """An array as `data.js` unpacks it."""
    with np.errstate(over="ignore"):  # it becomes infinite, and so is not drawn
        content = np.asarray(values, "<f4").tobytes()
    return {"float32": base64.b64encode(zlib.compress(content, 1)).decode()}


def copy_scripts(folder: Path) -> None:
    """Bokeh's come from its installed package. Each begins with its licence."""
    from bokeh.settings import settings

    for name in _BOKEH_SCRIPTS:
        shutil.copyfile(settings.bokehjs_path() / "js" / name, folder / name)
    for name in _OWN_SCRIPTS:
        shutil.copyfile(_HERE / "static" / name, folder / name)
