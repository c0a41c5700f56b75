"""Rows whose links are HTML anchors, with a query and an em dash."""

import html

import pytest

from tests.support.reports import group, link, names_in, read, row

DURATION = "Duration of single invocation"
QUERY = "?counter=Duration%20of%20single%20invocation"
SOURCE = "https://code.invalid/Shop.cs?plain=1&at=2"
SIZES = [f"Shop.Cart<Int32>.Add(Size: {size})" for size in (4, 64, 512)]


def html_row(label, name, opening='<a href="{}">', values="1.00 ns | 2.00 ns"):
    history = opening.format(html.escape(link(name) + QUERY))
    source = opening.format(html.escape(SOURCE))
    items = f"<li>{history}{label}</a></li><li>📝 - {source}Benchmark Source</a></li>"
    return f"|<ul>{items}</ul> | {values} | 2.00 |"


@pytest.mark.parametrize("dash", ["—", "&mdash;", "&#8212;", "-"])
@pytest.mark.parametrize(
    "opening", ['<a href="{}">', "<a href='{}'>", '<A rel="nofollow" HREF="{}" target="_blank">']
)
def test_both_forms_join_their_headings_by_page_in_one_table(opening, dash):
    rows = [html_row(f"Add {dash} {DURATION}", name, opening) for name in SIZES[:2]]
    filing = read(group("Shop.Cart&lt;Int32&gt;", [*rows, row("Add", SIZES[2])], SIZES[::-1]))
    first = filing.tests[0]
    assert (names_in(filing), filing.problems) == (SIZES, ())
    assert (first.history_url, first.source_url) == (link(SIZES[0]) + QUERY, SOURCE)
    assert first.counter == ""


@pytest.mark.parametrize("arguments", ["Text: it's [a](b)", "Url: a.html?b=1&para=2", "a|b"])
def test_parameters_come_from_the_link_when_headings_are_missing(arguments):
    name = f"Shop.Cart.Add({arguments})"
    assert names_in(read(group("Shop.Cart", [html_row(f"Add — {DURATION}", name)]))) == [name]


def test_hyphens_belong_to_the_name_and_the_counter():
    name = "Shop - Size & weight"
    size = html_row(f"{html.escape(name)} — app - zipped", name, values="1.00 KB | 2.00 KB")
    (test,) = read(group(name, [size])).tests
    assert (test.name, test.counter) == (name, "app - zipped")
