import pytest

from perftriage.core import markdown
from perftriage.tui.widgets.comment_lines import rendered

TABLE = markdown.table(["Test", "Change"], [["`Sort<T>`", "+32%"], ["`a|b`", "+5%"]])


def read(text, width=60):
    return [line.plain for line in rendered(text, width)]


@pytest.mark.parametrize(
    "outside", ["List<T> & *x* [red]y[/red]", "@someone #12 <!-- x --> <details>", "a_b_ `c` \\ |"]
)
def test_disarmed_text_reads_as_it_was(outside):
    assert read(markdown.plain(outside)) == read(markdown.code(outside)) == [outside]
    assert markdown.without_marks(markdown.plain(outside)) == outside


def test_a_table_is_lined_up_or_else_a_paragraph_a_row():
    assert read(TABLE) == ["Test     Change", "Sort<T>  +32%", "a|b      +5%"]
    assert read(TABLE, 12) == ["Sort<T>", "  Change +32%", "a|b", "  Change +5%"]


def test_folds_lists_and_quotes_lose_their_marks_and_no_words():
    body = markdown.folded(
        "Evidence", "- one **List<T>**\n- two\n\n> said<br>twice\n\n<!-- key -->"
    )

    assert read(body) == ["Evidence", "", "• one List<T>", "• two", "", "│ said", "│ twice"]


def test_outside_text_makes_no_link_and_no_escape():
    (line,) = rendered("[here](https://evil.invalid) &#27;[2J \x1b[2J", 60)

    assert line.plain.startswith("here") and "\x1b" not in line.plain
    assert "link" not in repr(line.spans)


def test_text_that_is_nested_too_deeply_is_shown_as_written():
    assert read(">" * 500 + " word") == [">" * 500 + " word"]
