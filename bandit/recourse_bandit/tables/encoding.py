"""Turns the bytes of a table into text."""

import io
import re
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any

# Excel's "CSV UTF-8", its plain "CSV" and its "Unicode Text", each with the codec that reads it.
_CODECS = {
    "utf-8": "utf-8-sig",
    "windows-1252": "cp1252",
    "utf-16le": "utf-16",
    "utf-16be": "utf-16",
}
# No Western word is made of accented letters alone. Cyrillic or Greek in its own code page is.
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z\x80-\xff])[\xc0-\xff]{3,}(?![A-Za-z])")


def as_text(stream: "io.BufferedReader[Any]") -> io.TextIOWrapper:
    """The first line that is not ASCII settles the encoding, so a stray byte further on is an
    error and cannot garble the rest.
    """
    if stream.seekable():
        line = _first_telling_line(iter(lambda: stream.read(1 << 20) + stream.readline(1000), b""))
        stream.seek(0)
    else:
        line = _first_telling_line([stream.peek()])
    if not line:
        return io.TextIOWrapper(stream, "utf-8")
    from bs4 import UnicodeDammit

    whole_units = line + b" " * (len(line) % 2)  # UTF-16 has two bytes to each
    found = UnicodeDammit(whole_units, user_encodings=["utf-8", "windows-1252"]).original_encoding
    if found == "windows-1252" and _FOREIGN_WORD.search(line):
        raise UnicodeError("The text is in another code page.")
    return io.TextIOWrapper(stream, _CODECS.get(found or "", "utf-8"))


def _first_telling_line(blocks: Iterable[bytes]) -> bytes:
    block = next(filterfalse(bytes.isascii, blocks), b"")
    return next(filterfalse(bytes.isascii, block.splitlines(keepends=True)), b"")
