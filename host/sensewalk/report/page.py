"""One HTML file that opens offline. Every piece of text is escaped."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from sensewalk.formats.output import write_table
from sensewalk.report.rendering import rendered
from sensewalk.report.tables import laid_out
from sensewalk.support.files import StrPath, replacing
from sensewalk.support.outputs import files_folder, renewing
from sensewalk.support.parallel import parallel_map
from sensewalk.support.spelling import for_command_line

Block = dict[str, Any]

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("sensewalk.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: for_command_line(value) if type(value) is str else value,
)
# The title heads each printed sheet. In a style sheet, only escapes keep it text.
templates.filters["css_text"] = lambda text: "".join(f"\\{ord(letter):06x}" for letter in text)
templates.globals["version"] = version("sensewalk")


@dataclass
class Page:
    """A report, built from top to bottom.

    An analysis calls `finding`, shows its main figure and then the detail, and ends with `methods` and
    `replication`. It names every figure and table, and is written `with_files`.
    """

    title: str
    subtitle: str = ""
    blocks: list[Block] = field(default_factory=list)
    attachments: dict[str, Callable[[Path], object]] = field(default_factory=dict)

    def finding(self, sentence: str, *, how_sure: Sequence[str], left_out: Sequence[str]) -> None:
        """The opening of a report: its answer in a plain sentence, how sure it is, and who was left out."""
        self.blocks.append(
            {"kind": "finding", "text": sentence, "how_sure": list(how_sure), "left_out": list(left_out)}
        )

    def methods(self, paragraphs: Sequence[str]) -> None:
        """A section that says what was done, which is also saved as text to quote from."""
        self.section("Methods")
        for text in paragraphs:
            self.paragraph(text)
        plain = "\n\n".join(map(for_command_line, paragraphs)) + "\n"
        self.blocks.append({"kind": "downloads", "name": "methods", "files": {"txt": plain.encode()}})

    def replication(self, paper: str) -> None:
        """Begin the last section, which repeats a paper's analyses. `paper` is as "Ojha et al. (2019)"."""
        self.section(f"Replication of {paper}")

    def section(self, heading: str) -> None:
        self.blocks.append({"kind": "section", "text": heading, "anchor": f"part-{len(self.blocks)}"})

    def subsection(self, heading: str) -> None:
        self.blocks.append({"kind": "subsection", "text": heading})

    def paragraph(self, text: str) -> None:
        self.blocks.append({"kind": "paragraph", "text": text})

    def callout(self, text: str) -> None:
        """A conclusion or a caveat that a reader must not miss."""
        self.blocks.append({"kind": "callout", "text": text})

    def bullets(self, lines: list[str]) -> None:
        self.blocks.append({"kind": "bullets", "lines": lines})

    def links(self, paths_by_text: dict[str, str]) -> None:
        """A row of links to other pages, whose paths count from this one's folder."""
        self.blocks.append({"kind": "links", "links": paths_by_text})

    def table(
        self,
        table: pd.DataFrame,
        caption: str = "",
        *,
        name: str = "",
        saved: pd.DataFrame | None = None,
        folded: str = "",
    ) -> None:
        """A table; one with a `name` has a CSV file to download. One that is `folded` opens from that line.

        The file holds `saved`, if given: all the rows, as plain numbers, with units in the columns' names.
        """
        file = {"name": name, "table": table if saved is None else saved} if name else {}
        options = {"caption": caption, "folded": folded}
        self.blocks.append({"kind": "table", **laid_out(table), **options, **file})

    def figure(self, figure: Figure, caption: str, *, name: str = "", folded: str = "") -> None:
        """A figure; one with a `name` has SVG, PDF and PNG files to download, and a layout for phones."""
        drawn = {"undrawn": figure} if name else rendered(figure, with_files=False)
        self.blocks.append({"kind": "figure", "caption": caption, "name": name, "folded": folded, **drawn})

    def attach(self, name: str, table: pd.DataFrame) -> None:
        """A table that is not shown. It is saved as CSV, and listed at the foot of the page."""
        self.attach_file(f"{name}.csv", lambda path: write_table(table, path))

    def attach_file(self, name: str, write: Callable[[Path], object]) -> None:
        """Any other file that goes with the page. `write` is given the path to fill."""
        self.attachments[name] = write

    def write(self, path: StrPath, *, with_files: bool = False) -> Path:
        """Write the page and, `with_files`, its downloads in a folder beside it, which is renewed."""
        target = Path(path)
        with (
            replacing(target) as scratch,
            renewing(files_folder(target)) if with_files else nullcontext() as files,
        ):
            self._html(files, files_folder(target).name).dump(str(scratch), encoding="utf-8")
            if files:
                for name, write in self.attachments.items():
                    write(files / name)
        return target

    def _html(self, files: Path | None, folder: str) -> jinja2.environment.TemplateStream:
        return templates.get_template("page.html").stream(
            title=self.title,
            subtitle=self.subtitle,
            sections=[block for block in self.blocks if block["kind"] == "section"],
            blocks=self._all_blocks(files),
            folder=folder if files else "",
            attachments=sorted(self.attachments),
        )

    def _all_blocks(self, files: Path | None) -> Iterator[Block]:
        # Saving in three formats is most of a report's time, so all cores share it.
        render = partial(rendered, with_files=bool(files))
        undrawn = [block["undrawn"] for block in self.blocks if "undrawn" in block]
        drawn = iter(list(parallel_map(render, undrawn, "Saving the figures")))
        for block in self.blocks:
            whole = block | next(drawn) if "undrawn" in block else block
            if files and whole.get("name"):
                _save(whole, files)
            yield whole


def _save(block: Block, folder: Path) -> None:
    if block["kind"] == "table":
        write_table(block["table"], folder / f"{block['name']}.csv")
    for suffix, content in block.get("files", {}).items():
        (folder / f"{block['name']}.{suffix}").write_bytes(content)
