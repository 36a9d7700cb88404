"""The files behind a path, whether plain, gzipped, in a folder or in a zip, within the size limits."""

import gzip
import io
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, TypeAlias

from sensewalk.errors import InputError
from sensewalk.support.arguments import is_path
from sensewalk.support.files import StrPath

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

TableLike: TypeAlias = "StrPath | pd.DataFrame"
AudioLike: TypeAlias = "StrPath | tuple[ArrayLike, float]"  # or samples, with their rate in Hz

MAX_BYTES = 32 * 10**9  # a week of the densest format here, Shimmer at 256 Hz, is 9 GB
MAX_FILES = 100_000
MAX_EXPANSION = 200  # real recordings unpack to at most 40 times their size
SMALL_BYTES = 100 * 10**6  # may expand any number of times, as a flat signal does
_HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20  # each file that is being read holds several times this
_LONGEST_LINE_BYTES = 1 << 22

_Opener = Callable[[], IO[bytes] | gzip.GzipFile]


@dataclass(eq=False)
class File:
    path: PurePosixPath  # inside its folder or zip, less any .gz
    label: str  # for messages
    opener: _Opener
    max_bytes: int = MAX_BYTES
    disk: Path | None = None  # unless it is inside a zip
    sheets: "list[File] | None" = None  # of a workbook, once it has been opened
    damaged: bool = False  # its packed data turned out to end early or be corrupt

    @cached_property
    def name(self) -> str:
        return self.path.name.lower()

    @cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> bytes:
        """The first 64 KB, by which formats are told apart."""
        head = b""
        for block in self.blocks(_HEAD_BYTES):
            head += block
            if len(head) >= _HEAD_BYTES:
                break
        return head

    def blocks(self, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
        """The content, as far as it can be unpacked."""
        total = 0
        try:
            with self.opener() as stream:
                # Unlike read, read1 hands over what precedes a fault.
                while block := stream.read1(size):  # type: ignore[union-attr]
                    total += len(block)
                    if total > self.max_bytes:
                        raise too_large(self.label)
                    yield block
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
            self.damaged = True

    def line_blocks(self) -> Iterator[bytes]:
        """Blocks of whole lines, then any last line that has no line end."""
        pieces, size = [], 0
        for block in self.blocks():
            pieces.append(block)
            size += len(block)
            if size >= _BLOCK_BYTES:
                lines = b"".join(pieces)
                end = (lines.rfind(b"\n") + 1) or (lines.rfind(b"\r", 0, -1) + 1)
                if not end and size >= _LONGEST_LINE_BYTES:
                    raise InputError(f"{self.label} has a line of over 4 MB, so it is not a table or a log.")
                if end:
                    yield lines[:end]
                pieces, size = [lines[end:]], len(lines) - end
        rest = b"".join(pieces)
        end = rest.rfind(b"\n") + 1
        end = max(end, rest.rfind(b"\r", end) + 1)
        yield from filter(None, (rest[:end], rest[end:]))

    def read(self) -> bytes:
        return b"".join(self.blocks())

    @property
    def plain_path(self) -> Path | None:
        """Where a library can open it, unless it is packed."""
        return self.disk if self.disk and self.disk.suffix.lower() != ".gz" else None

    def seekable(self) -> IO[bytes]:
        """Open it for a library that jumps about in it."""
        return self.plain_path.open("rb") if self.plain_path else io.BytesIO(self.read())


def ends_line(block: bytes) -> bool:
    return block.endswith((b"\n", b"\r"))


def grouped(files: list[File], key: Callable[[File], str | None]) -> list[list[File]]:
    """The files that share a folder and a key. Those whose key is None are left out."""
    groups = defaultdict(list)
    for file in files:
        if (name := key(file)) is not None:
            groups[Path(file.label).parent, name].append(file)
    return list(groups.values())


def name_of(source: object) -> str:
    """What messages and results call a path, a recording or a DataFrame."""
    if is_path(source):
        return str(source)
    facts = getattr(source, "attrs", None) or getattr(source, "__dict__", {})
    return str(facts.get("source", type(source).__name__))


def _in_memory(frame: "pd.DataFrame") -> File:
    """A DataFrame as a Parquet file, so that it passes through the same reader and checks as a saved one."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import parquet

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"A path or a DataFrame is needed here, not a value of type {type(frame).__name__}. To analyse "
            "a Series or an array of samples, first pass it to `sw.Recording.from_frame` or `from_arrays`."
        )
    label = name_of(frame)
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    columns = {}
    for name, cells in frame.items():
        if cells.dtype.kind == "m":
            name, cells = f"{str(name).removesuffix('_s')}_s", cells.dt.total_seconds()
        if str(name) in columns:
            raise InputError(f"{label} has more than one column called {name}. Rename one.")
        try:
            columns[str(name)] = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # cells of several types are read as if they were typed
            columns[str(name)] = pa.array(cells.astype("str"))
    if not columns:
        raise InputError(f"{label} has no columns.")
    parquet.write_table(pa.table(columns), saved := io.BytesIO(), compression="none", use_dictionary=False)
    return File(PurePosixPath("frame.parquet"), label, partial(io.BytesIO, saved.getvalue()))


def single_file(path: TableLike) -> File:
    if not is_path(path):
        return _in_memory(path)
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    return _on_disk(path, PurePosixPath(path.name))


def files_in(path: StrPath) -> list[File]:
    """The files of a folder or zip, less hidden ones; or else the one file, which may be in a zip."""
    path = Path(path)
    if path.is_dir():
        files = []
        for found in path.rglob("*"):
            inner = PurePosixPath(found.relative_to(path).as_posix())
            if found.is_file() and not _hidden(inner):
                files.append(_on_disk(found, inner))
            if len(files) > MAX_FILES:
                raise _too_many(str(path))
    elif archive := next((up for up in path.parents if up.suffix.lower() == ".zip" and up.is_file()), None):
        inner = PurePosixPath(path.relative_to(archive).as_posix())
        files = [file for file in unzipped(archive) if file.path.is_relative_to(inner)]
        if not files:
            raise InputError(f"{archive} has no {inner} in it. Check the name.")
    else:
        file = single_file(path)
        files = unzipped(path) if file.suffix == ".zip" and file.head else [file]
    return sorted(files, key=lambda file: file.path)


class _Zip(zipfile.ZipFile):
    """Its files can be sent to a worker, which opens it again."""

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return _Zip, (Path(str(self.filename)).absolute(),)


def unzipped(path: Path) -> list[File]:
    allowed = allowed_bytes(path.stat().st_size)
    try:
        archive = _Zip(path)
    except zipfile.BadZipFile:
        return _salvaged(path, allowed)
    members = archive.infolist()
    if len(members) > MAX_FILES:
        raise _too_many(str(path))
    if sum(member.file_size for member in members) > allowed:
        raise too_large(str(path))
    if any(member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14) for member in members):
        raise InputError(f"{path} has a password or an unusual compression. Unpack it, and name the folder.")
    return [
        File(inner, f"{path}/{inner}", partial(archive.open, member))
        for member in members
        if not member.is_dir() and not _hidden(inner := PurePosixPath(member.filename.replace("\\", "/")))
    ]


def _salvaged(path: Path, allowed: int) -> list[File]:
    """Walk the member headers of a zip that was cut off before its index, which zipfile needs."""
    files: list[File] = []
    packed, at = path.read_bytes(), 0
    while (at := packed.find(b"PK\x03\x04", at)) >= 0 and at + 30 <= len(packed) and len(files) < MAX_FILES:
        method, size, name_size, extra_size = struct.unpack_from("<8xH8xI4xHH", packed, at)
        inner = PurePosixPath(packed[at + 30 : at + 30 + name_size].decode(errors="replace"))
        at += 30 + name_size + extra_size
        if method == zipfile.ZIP_STORED:
            content = packed[at : at + size]
            at += size
        else:
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            try:
                content = inflater.decompress(memoryview(packed)[at:], allowed + 1)
            except zlib.error:
                continue
            at = len(packed) - len(inflater.unused_data)
        allowed -= len(content)
        if allowed < 0:
            raise too_large(str(path))
        if content and not _hidden(inner):
            files.append(File(inner, f"{path}/{inner}", partial(io.BytesIO, content)))
    if not files:
        raise InputError(f"{path} is not a zip, or is cut off at its start. Copy or download it again.")
    files[-1].damaged = True
    return files


def _on_disk(path: Path, inner: PurePosixPath) -> File:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise too_large(str(path))
    if inner.suffix.lower() == ".gz":
        return File(inner.with_suffix(""), str(path), partial(gzip.GzipFile, path), allowed_bytes(size), path)
    return File(inner, str(path), lambda: path.open("rb"), disk=path)


def allowed_bytes(packed_bytes: int) -> int:
    return min(MAX_BYTES, max(SMALL_BYTES, MAX_EXPANSION * packed_bytes))


def _hidden(inner: PurePosixPath) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in inner.parts)


def too_large(label: str) -> InputError:
    return InputError(
        f"{label} exceeds the limit of {MAX_BYTES // 10**9} GB, or unpacks to over {MAX_EXPANSION} times "
        "its size. If it really is a recording, split it, or save it with no compression (as CSV, say)."
    )


def _too_many(label: str) -> InputError:
    return InputError(f"{label} exceeds the limit of {MAX_FILES:,} files. Name a smaller folder.")
