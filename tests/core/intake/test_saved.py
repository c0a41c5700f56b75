import json
import textwrap

import pytest

from perftriage.core.errors import InputError
from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.saved import parse_saved, read_saved
from perftriage.core.model.filing import CommitRange
from perftriage.core.units import Quantity
from tests.support.reports import AGENT, BAD, BOT, GOOD, TITLE, names_in, pasted, simple

BODY = pasted(
    ["Add - Duration of single invocation 📝 - Benchmark Source\t1.50 μs\t3.00 μs\t2.00"],
    ["Shop.Cart<Int32>.Add(Size: 4)"],
)
PAGE = f"{TITLE}\n\n[demo-autofiler]\n\n{BODY}\n[demo-dev]\n\nLooks real.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_page_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "4711.txt"
    path.write_bytes(PAGE.replace("\n", newline).encode(encoding, "replace"))
    issue = read_saved(path)
    assert (issue.title, issue.number, issue.ref) == (TITLE, 4711, None)
    assert [(c.author, c.body) for c in issue.comments] == [("demo-dev", "Looks real.")]
    (test,) = read_filing(issue).tests
    assert (test.name, test.baseline) == ("Shop.Cart<Int32>.Add(Size: 4)", Quantity(1500, "ns"))


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (simple("Add"), ""),
        (f"# {TITLE}\n\n{simple('Add')}", TITLE),
        (f"Skip to content\nIssues\n{TITLE} #9\n{simple('Add')}", TITLE),
        (f"title:\t{TITLE}\nlabels:\ta, b\nnumber:\t9\n--\n{simple('Add')}", TITLE),
        (f"{simple('Add')}\n{AGENT}", ""),
    ],
    ids=["body", "heading", "menus", "gh", "agent"],
)
def test_markdown(text, title):
    issue = parse_saved(text, "file:x")
    assert (issue.title, names_in(read_filing(issue))) == (title, ["Shop.Cart.Add"])


def test_a_lost_body_is_made_up_for_by_the_agents_comment():
    comment = textwrap.indent(f"demo-dev\n\nMember\n\nMore actions\n\n{AGENT}", "   ")
    text = (
        f"{TITLE}\xa0#77\n\nActivity\n\n1. demo-autofiler\n\n   added\n\n   untriaged\n"
        f"2. demo-dev commented on Mar 5, 2026\n\n{comment}\n3. demo-dev\n\n   closed this\n"
    )
    issue = parse_saved(text, "file:x")
    filing = read_filing(issue)
    assert (issue.title, issue.number, issue.labels) == (TITLE, 77, ("untriaged", "os-linux"))
    assert [comment.body for comment in issue.comments] == [AGENT.strip()]
    assert names_in(filing) == ["Cart<Int32>.Add(...Size: 4)"] * 2
    assert [test.baseline for test in filing.tests] == [Quantity(2.5, None), Quantity(1000, "ns")]
    assert filing.tests[0].range == CommitRange(GOOD[:12], BAD[:12])
    assert filing.problems == ()
    assert "body is missing" in filing.notes[0]


@pytest.mark.parametrize(
    ("more", "tests"),
    [
        ({"user": {"login": BOT}, "comments": 0, "created_at": "2026-03-04T14:00:00Z"}, 1),
        (
            {
                "author": {"login": "app/demo-autofiler"},
                "comments": [{"author": {"login": "demo-autofiler"}, "body": simple("Pay")}],
            },
            2,
        ),
    ],
)
def test_json_from_the_api_or_gh(more, tests):
    document = {"number": 5, "title": TITLE, "body": simple("Add"), "labels": [{"name": "a"}]}
    issue = parse_saved(json.dumps(document | more), "file:x")
    assert (issue.number, issue.labels, issue.ref) == (5, ("a",), None)
    assert len(read_filing(issue).tests) == tests


@pytest.mark.parametrize(
    "text",
    ["", "A talk\n\n[demo-dev]\n\nHello", '{"title": 3}', "{", "[{}, {}]", '{"a":' + "[" * 10**5],
    ids=["empty", "talk", "type", "cut", "several", "deep"],
)
def test_what_is_no_report_is_refused_by_name(text):
    with pytest.raises(InputError, match="notes.txt"):
        read_filing(parse_saved(text, "file:notes.txt"))
