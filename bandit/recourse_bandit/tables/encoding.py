"""Turns the bytes of a table into text."""

import io
import re
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any

ASSUMED_CODEC = "cp1252"  # a plain CSV does not name its code page
_RIVAL_CODECS = "cp1250", "cp1254"  # Central European and Turkish
# Excel's "CSV UTF-8", its plain "CSV" and its "Unicode Text", each with the codec that reads it.
_CODECS = {
    "utf-8": "utf-8-sig",
    "windows-1252": ASSUMED_CODEC,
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


def may_be_misread(text: str) -> bool:
    """Tell whether text that was read in the assumed code page could well stand for another.

    >>> may_be_misread("Müller"), may_be_misread("Dvoøák"), may_be_misread("ÂÄ-17")
    (False, True, True)
    """
    if text.isascii():
        return False
    saved, has_latin_letter = text.encode(ASSUMED_CODEC), re.search("[A-Za-z]", text)
    return not has_latin_letter or any(
        saved.decode(codec, "replace") != text for codec in _RIVAL_CODECS
    )


def _first_telling_line(blocks: Iterable[bytes]) -> bytes:
    block = next(filterfalse(bytes.isascii, blocks), b"")
    return next(filterfalse(bytes.isascii, block.splitlines(keepends=True)), b"")
