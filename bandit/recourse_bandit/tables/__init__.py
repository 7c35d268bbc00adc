"""Tables as people save them: CSV in its dialects, TSV, Excel workbooks and Parquet."""

from recourse_bandit.tables.layout import find_column, name_key
from recourse_bandit.tables.limits import UNLIMITED, Size
from recourse_bandit.tables.reader import Source, Table, read_table, replayable, stream_table

__all__ = [
    "UNLIMITED",
    "Size",
    "Source",
    "Table",
    "find_column",
    "name_key",
    "read_table",
    "replayable",
    "stream_table",
]
