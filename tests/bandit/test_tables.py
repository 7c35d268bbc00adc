import csv
import gzip
import io
import re
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from openpyxl import Workbook

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.tables import read_table, reader, stream_table

NAMES = ["name", "amount", "rate"]
ROWS = [["Zoë", 1200, 0.5], ["None", -45000, 12.25]]


def read(content, *expected, **options):
    return read_table(content.encode(), expected, **options)


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("expected", [[], NAMES])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("name,amount,rate\nZoë,1200,0.5\nNone,-45000,12.25\n", [2, 3]),
        ("\ufeffname,amount,rate\rZoë,1200,0.5\rNone,-45000,12.25", [2, 3]),
        ("name\tamount\trate\r\nZoe\u0308\t1200\t.5\r\n\r\nNone\t-45000\t1.225e1\r\n", [2, 4]),
        ("name;amount;rate\nZoë;1.200;0,5\nNone;-45.000;12,25\n;;\n", [2, 3]),
        ("sep=|\nname|amount|rate\nZoë|1\u00a0200|0,5\nNone|\u221245'000|12,25\n", [3, 4]),
        ('name, amount, rate\nZoë, "$1,200", 0.5\n   \nNone, "($45,000)" , 12.25\n', [2, 4]),
        ("Loans,,\n,,\n# May\nname ,amount,rate,\nZoë,1200 EUR,0.5,\nNone,45000-,12.25,\n", [5, 6]),
        ("Who,,Terms\nname,amount,rate\nZoë,1200,0.5\nNone,-45000,12.25\n", [3, 4]),
        ("name,amount,rate\nZoë,1200,0.5,\nNone,-45000,12.25,\n", [2, 3]),
    ],
)
def test_every_dialect_gives_the_same_values_and_true_lines(text, lines, expected):
    table = read(text, *expected)
    assert table.frame.to_dict("split") == {"index": lines, "columns": NAMES, "data": ROWS}
    assert not table.rejected


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@given(st.lists(st.text("aéüñßœ€£µ", min_size=1, max_size=4).map("Z{}e".format), min_size=1))
def test_each_of_excels_encodings_keeps_the_accents(codec, names):
    text = "name\tb\r\n" + "".join(f"{name}\t1\r\n" for name in names)
    assume(codec != "cp1252" or not re.search("[éñß][œ€£µ]", names[0]))  # which may be UTF-8 too
    assert read_table(text.encode(codec), text=["name"]).frame["name"].tolist() == names


def test_the_first_accent_may_come_late():
    text = "name,b\n" + "plain,1\n" * 200_000 + "Renée,2\n"
    assert read_table(text.encode("cp1252")).frame["name"].iloc[-1] == "Renée"


def test_a_workbook_is_read_from_the_sheet_with_the_data():
    data = [[], [None, "Loans"], *([None, *row] for row in [NAMES, *ROWS])]
    table = read_table(workbook(notes=[["Exported in May"]], empty=[], data=data))
    assert table.frame.to_dict("split") == {"index": [4, 5], "columns": NAMES, "data": ROWS}


def test_a_workbook_keeps_its_own_numbers_and_dates():
    day = datetime(2024, 2, 1, 9, 30, tzinfo=UTC)
    rows = [["id", "rate", "at"], [12345678901, 1.234, day.replace(tzinfo=None)], [2, "2,5", None]]
    frame = read_table(workbook(data=rows), text=["id"], moments=["at"]).frame
    assert frame["id"].tolist() == ["12345678901", "2"]
    assert frame["rate"].tolist() == [1.234, 2.5]
    assert frame["at"][2] == day


def test_parquet_and_dataframes_give_the_same_values_whatever_their_types():
    frame = pd.DataFrame(
        {
            "name": pd.Categorical(["Zoë", "None"]),
            "amount": [Decimal(1200), Decimal(-45000)],
            "rate": np.array([0.1, 12.25], dtype=np.float32),
            "count": pd.array([1, None], dtype="Int64"),
        }
    )
    for source in (frame, frame.to_parquet()):
        rows = read_table(source).frame.fillna({"count": -1})
        assert rows.to_numpy().tolist() == [["Zoë", 1200, 0.1, 1], ["None", -45000, 12.25, -1]]
        assert rows.index.tolist() == [1, 2]


def test_names_match_despite_case_and_spacing():
    frame = read("Loan Amount,RATE,extra\n1,2,3\n", "loan_amount", "rate", "absent").frame
    assert list(frame) == ["loan_amount", "rate", "extra"]


def test_only_marks_of_absence_are_missing():
    cells = ["none", "None", "unknown", "NA", "", "#N/A"]
    text = "a,b\n" + "".join(f"{cell},1\n" for cell in cells)
    assert read(text).frame["a"].isna().tolist() == [False] * 3 + [True] * 3


def test_identifiers_stay_as_written():
    text = "id,b\n007,1\nNA,1\n12345678901234567890,1\n"
    assert read(text, text=["id"]).frame["id"].tolist() == ["007", "NA", "12345678901234567890"]


def test_a_cell_that_is_no_number_stays_text_for_the_caller_to_refuse():
    frame = read("a,b\n$1,5 kg\n$2,6 kg\n€3,7 lb\n$4,8\n12k,9\n", units={"b": "kg"}).frame
    assert frame.to_dict("list") == {"a": [1, 2, "€3", 4, "12k"], "b": [5, 6, "7 lb", 8, 9]}


def test_bad_rows_are_set_aside_with_their_lines():
    text = 'a,b,c\n"two\nlines",1,2\nx,1\nx,1,200,\n"open,1,2\ny,3,4\nTotal,4,6\n'
    table = read(text)
    assert table.frame.index.tolist() == [2, 7]
    assert list(table.rejected) == [4, 5, 6, 8]
    causes = ["2 cells", "4 cells", "quotation mark", "totals"]
    assert all(part in cause for part, cause in zip(causes, table.rejected.values(), strict=True))


def test_a_category_named_total_is_no_totals_row():
    assert len(read("surgery,days\ntotal,4\npartial,2\ntotal,5\n").frame) == 3


@pytest.mark.parametrize("text", ["a;b\n1.234;1\n5;1\n", "a\tb\n1,234\t1\n5\t1\n"])
def test_an_ambiguous_number_is_refused_not_guessed(text):
    table = read(text)
    assert table.frame["a"].tolist() == [5]
    assert "thousands" in table.rejected[2]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-02-01"], "2024-02-01T00:00"),
        (["2024-02-01T10:00:00+02:00"], "2024-02-01T08:00"),
        (["01/02/2024", "31/01/2024"], "2024-02-01T00:00"),
        (["1/2/24 1:05 PM", "1/31/24 12:00 AM"], "2024-01-02T13:05"),
        (["01.02.2024 09:30"], "2024-02-01T09:30"),
        (["2024/02/01"], "2024-02-01T00:00"),
        (["February 1st, 2024"], "2024-02-01T00:00"),
        (["01-Feb-24"], "2024-02-01T00:00"),
        (["20240201"], "2024-02-01T00:00"),
        (["45323.5"], "2024-02-01T12:00"),
        (["1706745600"], "2024-02-01T00:00"),
    ],
)
def test_dates_are_read_as_people_spell_them(cells, first):
    table = read("id;at\n" + "".join(f"1;{cell}\n" for cell in cells), moments=["at"])
    assert table.frame["at"][2] == pd.Timestamp(first, tz=UTC)
    assert not table.rejected


def test_ambiguous_and_impossible_dates_are_refused():
    table = read("id,at\n1,01/02/2024\n2,2024-02-30\n3,\n4,soon\n", moments=["at"])
    assert table.frame["at"].isna().to_dict() == {4: True}
    assert "day or the month" in table.rejected[2]
    assert "not a date" in table.rejected[3]
    assert "'soon'" in table.rejected[5]


def damaged_footer():
    """The schema calls a column required, and the column's own statistics do not."""
    whole = pd.DataFrame({"id": ["a", None]}).to_parquet()
    return whole.replace(b"\x25\x02\x18\x02id", b"\x25\x00\x18\x02id")


def far_cell():
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: b"a,b,a\n1,2,3\n", "Columns 1 and 3"),
        (lambda: "a,b\né,1\n".encode() + "é,2\n".encode("cp1252"), "not all in one of"),
        (lambda: b"a,b\n" + "Иван".encode("cp1251") + b",1\n", "not all in one of"),
        (lambda: gzip.compress(b"a,b\n1,2\n"), "compressed"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1", "xls workbook"),
        (lambda: b"a" * 1_100_000, "longer than"),
        (lambda: ",".join(map(str, range(10_001))).encode(), "limit is 10,000"),
        (lambda: b"PK\x03\x04broken", "xlsx"),
        (lambda: b"PAR1broken", "Parquet"),
        (damaged_footer, "Parquet"),
        (lambda: workbook(may=[NAMES, *ROWS], june=[NAMES, *ROWS]), "same columns"),
        (lambda: workbook(empty=[]), "empty"),
        (far_cell, "limit is 25,000,000 cells"),
    ],
)
def test_an_unusable_file_gets_a_message_that_names_the_cause(make, message):
    with pytest.raises(InvalidInputError, match=message):
        read_table(make())


def test_a_header_alone_is_an_empty_table():
    for source in (b"a,b\n", workbook(data=[["a", "b"]]), pd.DataFrame({"a": [], "b": []})):
        frame = read_table(source, moments=["b"]).frame
        assert (list(frame), len(frame)) == (["a", "b"], 0)


ODD_LINES = ["", "x;1", 'x;"1;2', '"a\nb";1;2', "x;1.234;2,5", "x;7.5;about 3", " ; ;", 'x; "1";2']


@given(st.lists(st.sampled_from([*ODD_LINES, *["y;1,5;2"] * 4]), max_size=25), st.integers(1, 9))
def test_results_do_not_depend_on_chunk_borders(lines, chunk_rows):
    source = "\n".join(["a;b;c", *["x;0,5;1"] * 100, *lines]).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "HEAD_ROWS", 102)
        whole, chunks = read_table(source), list(stream_table(source, chunk_rows=chunk_rows))
    rows = [row for chunk in chunks for row in chunk.frame.itertuples()]
    assert rows == list(whole.frame.itertuples())
    assert [pair for chunk in chunks for pair in chunk.rejected.items()] == list(
        whole.rejected.items()
    )
    assert max(len(chunk.frame) for chunk in chunks) <= chunk_rows


@given(st.lists(st.text('ab,;"\n é', min_size=1).map(lambda text: f"<{text}>"), max_size=10))
def test_text_survives_as_the_csv_module_wrote_it(cells):
    cells = ["plain"] * 100 + cells
    csv.writer(text := io.StringIO()).writerows([["a", "b"], *([cell, 1] for cell in cells)])
    assert read(text.getvalue()).frame["a"].tolist() == cells


@given(st.binary(max_size=40) | st.text('a1,;"\n\r\t.\0é', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(source):
    try:
        table = read_table(source, ["a"])
    except InvalidInputError:
        return
    assert not set(table.frame.index) & set(table.rejected)
