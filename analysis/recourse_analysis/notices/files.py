"""Notices for the people in a file."""

from collections.abc import Iterator
from pathlib import Path

from recourse_analysis.audit.auditor import check_count
from recourse_analysis.audit.flipsets import MOST_ITEMS
from recourse_analysis.audit.reading import read_batches
from recourse_analysis.notices.notice import Notice, NoticeWriter
from recourse_analysis.thresholds.settings import ThresholdSettings
from recourse_bandit.errors import InvalidInputError


def notices_for(
    writer: NoticeWriter,
    path: Path,
    rejected: dict[int, str],
    ways: int,
    subject_column: str | None = None,
    only_row: int | None = None,
) -> Iterator[tuple[int, Notice]]:
    """Yield each refused person's row and notice. Lines that fail are put in `rejected`."""
    check_count("ways", ways, 1, MOST_ITEMS)
    if ThresholdSettings.of(writer.deployment.settings).enabled:
        raise InvalidInputError(
            "This deployment draws a threshold for each subject, which only its store knows. "
            "Ask the service for notices."
        )
    for batch in read_batches(writer.deployment, path, subject_column, is_text=True):
        rejected |= batch.rejected if only_row is None else {}
        cells = batch.frame.iloc[batch.people.rows]
        for place, number in enumerate(batch.numbers.tolist()):
            if only_row not in (None, number):
                continue
            subject = cells[subject_column].iloc[place] if subject_column else None
            reference = subject if isinstance(subject, str) else f"row {number}"
            try:
                notice = writer.write(batch.people.person(place), ways, reference=reference)
            except InvalidInputError as error:
                rejected[int(cells.index[place])] = str(error)
                continue
            if notice:
                yield number, notice


def save(notice: Notice, folder: Path, row: int) -> None:
    """Name the files by row, never by the user's own text, and let only their owner read them."""
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, content in ("html", notice.html()), ("txt", notice.text()):
        path = folder / f"notice-{row}.{suffix}"
        path.touch(mode=0o600)
        path.write_text(content, encoding="utf-8")
