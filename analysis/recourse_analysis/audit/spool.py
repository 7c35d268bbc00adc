"""Findings kept on disk until an audit has succeeded, so that no output is left half written."""

from collections.abc import Iterator
from typing import IO, Any

import orjson

from recourse_analysis.audit.wording import changes_in_brief

CSV_HEADERS = ["row", "status", "cost", "score", "best_score", "changes"]


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, finding: dict[str, Any]) -> None:
        self._file.write(orjson.dumps(finding, option=orjson.OPT_APPEND_NEWLINE))

    def json_pieces(self, summary: dict[str, Any]) -> Iterator[str]:
        """Yield one JSON object: the summary, with the findings under `people`."""
        yield orjson.dumps(summary | {"people": []}, option=orjson.OPT_SERIALIZE_NUMPY)[
            :-2
        ].decode()
        self._file.seek(0)
        separator = ""
        while lines := self._file.readlines(1 << 20):
            yield separator + b",".join(lines).decode()
            separator = ","
        yield "]}\n"

    def csv_table(self, flipsets: int) -> tuple[list[str], Iterator[list[Any]]]:
        def row(finding: dict[str, Any]) -> list[Any]:
            actions = [finding, *finding.get("flipset", ())]
            changes = [changes_in_brief(action["changes"]) for action in actions]
            blanks = [""] * (1 + flipsets - len(actions))
            return [*map(finding.get, CSV_HEADERS[:-1]), *changes, *blanks]

        self._file.seek(0)
        headers = CSV_HEADERS + [f"flipset_{place + 1}" for place in range(flipsets)]
        return headers, (row(orjson.loads(line)) for line in self._file)
