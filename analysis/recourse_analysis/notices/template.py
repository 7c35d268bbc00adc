"""The owner's template: one HTML file, from which the plain text is drawn too."""

import textwrap
from functools import lru_cache
from html.parser import HTMLParser
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from recourse_bandit.errors import InvalidInputError

TEMPLATE_FILE = "notice.html"
_WIDTH = 78
_BLOCKS = {"p", "div", "h1", "h2", "h3", "h4", "ul", "ol", "table", "section", "header", "footer"}
_LINES = {"li", "tr", "br"}
_HIDDEN = {"style", "script", "title"}


def copy_template(directory: Path) -> Path:
    """Put the built-in template where the owner can edit it. An edited one is never replaced."""
    path = directory / TEMPLATE_FILE
    if not path.exists():
        path.write_text(_built_in(), encoding="utf-8")
    return path


def render(directory: Path | None, facts: dict[str, Any]) -> str:
    source = _own(directory)
    if source is None or _left_unsaid(source, facts):
        source = _built_in()
    try:
        return _compile(source).render(facts)
    except Exception as error:  # a template's own expressions may raise anything
        raise _fault(error) from None


def template_warnings(directory: Path | None, facts: dict[str, Any]) -> list[str]:
    """Tell the sender if their template is passed over, and with it their statutory statements."""
    source = _own(directory)
    if source is None or not (unsaid := _left_unsaid(source, facts)):
        return []
    return [
        f"Your {TEMPLATE_FILE} has no place for {', '.join(unsaid)}, so this notice has the "
        "built-in wording, without your own statements. Move the file away, run "
        "`recourse notice-template`, and make your edits again."
    ]


def _left_unsaid(source: str, facts: dict[str, Any]) -> list[str]:
    """A template with no place for these would promise approval, or drop a warning or a wait."""
    needed = [name for name in ("is_partial", "urgent", "remarks") if facts[name]]
    needed += ["wait_months"] * any(way["wait_months"] for way in facts["ways"])
    return [name for name in needed if name not in source]


def _own(directory: Path | None) -> str | None:
    if not (directory and (path := directory / TEMPLATE_FILE).is_file()):
        return None
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise _fault(error) from None


def _fault(error: Exception) -> InvalidInputError:
    place = f", line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
    return InvalidInputError(
        f"{TEMPLATE_FILE}{place}: {str(error).rstrip('.')}. "
        "Mend the template, or delete it to use the built-in one."
    )


def _built_in() -> str:
    return (files(__package__) / TEMPLATE_FILE).read_text(encoding="utf-8")


@lru_cache(maxsize=4)
def _compile(source: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(autoescape=True, undefined=StrictUndefined)
    return sandbox.from_string(source)


def plain_text(html: str) -> str:
    reader = _TextReader()
    reader.feed(html)
    reader.end_line()
    return "\n".join(reader.lines).strip() + "\n"


class _TextReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._text, self._marker, self._is_hidden = "", "", False
        self._number: int | None = None  # of the last item, inside a numbered list

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._break(tag)
        self._is_hidden |= tag in _HIDDEN
        if tag in ("ol", "ul"):
            self._number = 0 if tag == "ol" else None
        elif tag == "li" and self._number is not None:
            self._number += 1
            self._marker = f"  {self._number}. "
        elif tag == "li":
            self._marker = "  - "
        elif tag == "td" and self._text.strip():
            self._text = f"{self._text.rstrip()}: "

    def handle_endtag(self, tag: str) -> None:
        if tag in ("h1", "h2"):
            self.end_line()
            self.lines += [("=" if tag == "h1" else "-") * len(line) for line in self.lines[-1:]]
        self._break(tag)
        self._is_hidden &= tag not in _HIDDEN

    def handle_data(self, data: str) -> None:
        self._text += "" if self._is_hidden else data

    def end_line(self) -> None:
        if words := " ".join(self._text.split()):
            indents = {"initial_indent": self._marker, "subsequent_indent": " " * len(self._marker)}
            self.lines += textwrap.wrap(words, _WIDTH, **indents)  # type: ignore[arg-type]
            self._marker = ""
        self._text = ""

    def _break(self, tag: str) -> None:
        if tag in _BLOCKS or tag in _LINES:
            self.end_line()
        if tag in _BLOCKS and self.lines and self.lines[-1]:
            self.lines.append("")
