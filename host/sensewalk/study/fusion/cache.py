"""What fusion keeps of a session in `derived/<session>/fusion/`, so that it is worked out once."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sensewalk.formats.tables.column import MEMORY_POOL
from sensewalk.support.cache import Cached
from sensewalk.support.files import replacing

_GROUP_ROWS = 2**16  # a writer holds a whole group of rows in memory


@dataclass(frozen=True)
class Stored:
    columns: dict[str, NDArray[Any]]  # of one length
    facts: dict[str, Any]  # whatever JSON can hold


class CachedArrays(Cached):
    """A `Stored` result, in a Parquet file."""

    def is_fresh(self) -> bool:
        return self.outline() is not None

    def outline(self) -> tuple[list[str], dict[str, Any]] | None:
        """The columns' names and the facts, which are quicker to read than the values."""
        with contextlib.suppress(OSError, pa.ArrowException):
            schema = pq.read_schema(self.path)
            if (metadata := schema.metadata or {}).get(b"key") == self.key.encode():
                return schema.names, json.loads(metadata[b"facts"])
        return None

    def read(self) -> Stored | None:
        with (
            contextlib.suppress(OSError, pa.ArrowException),
            pq.ParquetFile(self.path, page_checksum_verification=True) as file,
        ):
            metadata = file.schema_arrow.metadata or {}
            if metadata.get(b"key") == self.key.encode():
                names = file.schema_arrow.names
                columns = {name: _as_array(file.read([name], use_threads=False)[0]) for name in names}
                return Stored(columns, json.loads(metadata[b"facts"]))
        return None

    def write(self, result: Stored) -> None:
        columns = {name: pa.array(each, memory_pool=MEMORY_POOL) for name, each in result.columns.items()}
        table = pa.table(columns, metadata={"key": self.key, "facts": json.dumps(result.facts)})
        with contextlib.suppress(OSError), replacing(self.path) as scratch:  # a read-only study still fuses
            pq.write_table(table, scratch, row_group_size=_GROUP_ROWS, write_page_checksum=True)


def _as_array(column: Any) -> NDArray[Any]:
    """Equal texts share one string, where Arrow would make one for each row."""
    if not pa.types.is_string(column.type) or column.null_count:
        return np.array(column.to_numpy())  # a copy, since Arrow's allocator keeps what it has once held
    coded = column.combine_chunks().dictionary_encode()
    return np.array(coded.dictionary.to_pylist(), object)[np.asarray(coded.indices, np.intp)]
