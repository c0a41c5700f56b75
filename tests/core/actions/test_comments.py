import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from perftriage.core.actions.comments import CommentWriter
from perftriage.core.actions.culprits import blamed_commits
from perftriage.core.markdown import LONGEST_COMMENT, code, fit, plain, table
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level, Override
from perftriage.core.model.judgement import Verdict
from perftriage.core.settings import Settings
from tests.support.records import assessed, judged

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`|\\\n\r*_~[]()<>&#! a1",
    *("@octo", "@EgorBot -amd", "#12", "GH-3", "<!-- x -->", "</details>", "https://x.test", "```"),
]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(HOSTILE)
def test_outside_text_stays_in_its_cell_and_stays_text(text):
    written = table(("a", "b", "c"), [(code(text), plain(text), "end")])
    *_, name, prose, end = (t for t in PARSER.parse(written) if t.type == "inline")
    assert [child.type for child in name.children] == ["code_inline"]
    assert {child.type for child in prose.children} <= {"text"}
    assert end.content == "end"
    assert not re.search(r"@\w|<!--|</details", written)
    assert not re.search(r"#\d|GH-\d|://", "".join(child.content for child in prose.children))


def test_an_ordinary_name_is_copied_exactly():
    name = 'Shop.Set<String>.Find_All(Text: "a*b", Size: 512)'
    assert code(name) == f"`{name}`"


def test_an_oversized_comment_is_shortened_in_the_open():
    tests = [judged("noise", f"Shop.Tests.Basket.Add(Items: {n})") for n in range(2000)]
    text = CommentWriter(assessed(*tests), Settings()).noise()
    *_, last_row, closer, note = (line for line in text.split("\n") if line)
    assert len(text) <= LONGEST_COMMENT
    assert last_row.endswith(("says noise.", ")`"))
    assert closer == "</details>"
    assert "Shortened" in note


@pytest.mark.parametrize("opening", ["", "```\n"])
def test_one_long_line_is_cut_between_words(opening):
    text = fit(opening + "benchmark " * 20_000)
    assert len(text) <= LONGEST_COMMENT
    assert set(re.findall(r"\bb\w*", text)) == {"benchmark"}
    assert text.count("```") % 2 == 0


def test_a_hand_over_calls_a_merge_a_merge_and_repeats_what_else_was_found():
    merge = Blame("a" * 40, "Faster sort", authors=("writer",), merge=True)
    record = Evidence(Level.MEASURED, Finding.CULPRIT, commit=merge, remarks=("b is undone.",))
    issue = assessed(judged(evidence=[record]), judged(name="Other", evidence=[record]))
    comment = CommentWriter(issue, Settings()).known_regression(blamed_commits(issue))
    assert "since the merge " in comment and "@writer" in comment
    assert comment.count("b is undone.") == 1


def test_a_triagers_note_keeps_its_links_but_pings_nobody_and_hides_nothing():
    note = "See demo/code#4, @demo/all </details> <!-- perftriage:0 -->"
    test = replace(judged("noise"), override=Override(Verdict.NOISE, note), reason=note)
    comment = CommentWriter(assessed(test), Settings()).noise()
    assert "demo/code#4" in comment and not re.search(r"@\w|<!--", comment)
    assert comment.count("</details>") == 1
