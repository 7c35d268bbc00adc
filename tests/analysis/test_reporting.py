import csv
import io
import re
from base64 import b64decode

from recourse_analysis.reporting import Page, new_figure, write_csv

MARKUP = '<script>alert("x")</script>'


def test_a_page_shows_markup_as_text_in_every_block():
    page = Page(MARKUP, MARKUP).heading(MARKUP).text(MARKUP).callout(MARKUP).bullets([MARKUP])
    html = page.facts({MARKUP: MARKUP}).table([MARKUP], [[MARKUP]], MARKUP).html()

    assert "<script" not in html
    assert html.count("&lt;script&gt;") == 12


def test_a_plot_is_inside_the_page_and_its_labels_are_never_mathematics():
    figure, plot = new_figure()
    plot.bar(["$5 to $10", r"$\broken{$"], [1, 1000], label="$a$")
    plot.set(yscale="log", title="$b$")
    plot.legend()

    html = Page("Plot").figure(figure, "Bars").html()

    drawing = b64decode(re.search(r'base64,([^"]+)', html)[1]).decode()
    assert {"$5 to $10", r"$\broken{$", "$a$", "$b$", "100"} <= set(
        re.findall(r">([^<]+)</text>", drawing)
    )
    assert "http:" not in html


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers():
    stream = io.StringIO()
    write_csv(stream, ["=a"], [["@b"], [" -1+2"], ["-1.5"], [-2], [float("nan")], ["x\r=1"]])

    cells = [row[0] for row in csv.reader(io.StringIO(stream.getvalue(), newline=""))]
    assert cells == ["'=a", "'@b", "' -1+2", "-1.5", "-2", "", "x\r=1"]
