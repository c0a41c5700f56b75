"""The report, and the earlier agent's mistakes that it must not repeat."""

import json
import re

import pytest
from msgspec.structs import replace

from perftriage.core.markdown import LONGEST_COMMENT
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import OpinionBisection, SecondOpinion
from perftriage.core.model.judgement import Caveat, CaveatKind, ClassicFigures, Effect
from perftriage.core.model.plan import Rule
from perftriage.core.model.suspects import Shortlist, Suspect
from perftriage.core.report.formats import to_markdown, to_text
from perftriage.core.report.sections import Proposal
from perftriage.core.report.structured import to_json
from tests.support.records import NAME, assessed, blamed, commits, filed, grouped, judged, sha

PROPOSAL = Proposal(Rule.WAIT, "More runs are needed.")
SHORTLIST = Shortlist(commits(10, 20), (NAME,), 10, (Suspect(sha(3), "A suspect (#5)", 0.9),), True)
V1 = (
    "schemaVersion issue baselineCommit compareCommit commitRangeSize historicalContext "
    "regressions nextActions generationNotes"
)
V1_ROW = (
    "test baseline compare percentDelta histMean histStdDev zScore isNoise likelyCommit "
    "findingConfidence findingConfidenceRationale regressionConfidence "
    "regressionConfidenceRationale verified bisected bisectionRange"
)


def document(issue):
    return json.loads(json.dumps(to_json(issue, PROPOSAL), allow_nan=False))


def prose(issue):
    """Both formats for people, with the terminal's line breaks taken out."""
    return " ".join(to_text(issue, PROPOSAL).split()), to_markdown(issue, PROPOSAL)


def test_json_is_a_superset_of_the_first_version():
    found = document(assessed(judged(), shortlists=(SHORTLIST,)))
    assert set(V1.split()) <= set(found)
    assert set(V1_ROW.split()) <= set(found["regressions"][0])
    assert (found["schemaVersion"], found["commitRangeSize"]) == ("perf-triage-v1", 10)


@pytest.mark.parametrize("unit", ["ns", None])
def test_a_value_has_its_unit_or_none(unit):
    test = replace(judged(), filed=filed(values=(1900.0, 2260.0), unit=unit))
    row = document(assessed(test))["regressions"][0]
    assert (row["baseline"], row["compare"], row["unit"]) == (1900, 2260, unit)


def test_each_figure_is_in_its_column_with_its_unit_and_rounded():
    classic = ClassicFigures(3254.0, 3367.0, 299, 6.52, 206.95)
    test = replace(judged(judgement={"classic": classic}), filed=filed(values=(1900.69, 2263.34)))
    figures = ["1.90 μs", "2.26 μs", "+19.08%", "3.25 μs", "3.37 μs", "299", "6.52", "206.95%"]
    text, markdown = prose(assessed(test))
    assert " ".join(figures) in text
    assert " | ".join(figures) in markdown


def test_the_chance_is_shown_unless_no_point_was_judged():
    test = judged()
    sure = replace(test, judgement=replace(test.judgement, chance=0.9372, filed_index=60))
    assert document(assessed(sure))["regressions"][0]["chance"] == 0.9372
    assert all("Chance of a lasting change: 94%." in one for one in prose(assessed(sure)))
    blind = replace(test, judgement=replace(test.judgement, filed_index=None))
    assert not any("Chance of" in one for one in prose(assessed(blind)))


def test_the_counts_are_those_of_the_rows():
    issue = assessed(judged(), judged(name="A.b"), judged("noise", "A.c"))
    assert all("Of 3 tests: 2 regression, 1 noise." in one for one in prose(issue))
    assert [row["isNoise"] for row in document(issue)["regressions"]] == [False, False, True]


def test_names_and_titles_stay_whole():
    names = ["Shop.Forward<String>.Array(Size: 512)", "Shop.Reverse<String>.Array(Size: 512)"]
    title = 'Reapply "Inline the helper, remove the barrier" (#30) (#47)'
    issue = assessed(*(judged(name=n, evidence=[blamed(blame={"title": title})]) for n in names))
    assert all(part in one for one in prose(issue) for part in (*names, title))


def test_each_test_has_its_own_range():
    rows = document(assessed(judged(), judged(name="A.b", between=(10, 21))))["regressions"]
    assert [row["compareCommit"] for row in rows] == [sha(20), sha(21)]


def test_a_guess_is_called_a_guess_and_verifies_nothing():
    issue = assessed(judged(evidence=[blamed(3, Level.GUESSED)]), shortlists=(SHORTLIST,))
    row = document(issue)["regressions"][0]
    assert (row["evidenceLevel"], row["verified"], row["bisected"]) == ("guessed", False, False)
    for one in prose(issue):
        assert "Suspect (a guess)" in one and "Nothing has been measured" in one
        assert "Candidates" in one and "Culprit" not in one


def test_a_bisection_shows_its_measurement_and_retires_the_guess():
    culprit = blamed(effect=Effect(13, 11, 15), share=0.68, job=4)
    issue = assessed(judged(evidence=[culprit]), shortlists=(SHORTLIST,))
    row = document(issue)["regressions"][0]
    assert (row["likelyCommit"], row["verified"], row["bisected"]) == (sha(15), True, True)
    for one in prose(issue):
        assert "+13% (95% interval +11% to +15%), 68% of the filed change (job 4)" in one
        assert sha(3)[:7] not in one and "Nothing has been measured" not in one


def test_an_inconclusive_job_is_no_success():
    issue = assessed(judged(evidence=[Evidence(Level.MEASURED, Finding.INCONCLUSIVE)]))
    row = document(issue)["regressions"][0]
    assert (row["likelyCommit"], row["verified"], row["bisected"]) == (None, False, False)


def test_the_second_opinion_stays_apart():
    bisection = OpinionBisection(NAME, "Success", sha(8))
    issue = assessed(judged(), second_opinion=SecondOpinion("", 5, 5, sha(8), (), (bisection,)))
    found = document(issue)
    assert found.pop("secondOpinion")["likelyCommit"] == sha(8)
    assert sha(8) not in json.dumps(found)
    assert all(one.index(sha(8)[:7]) > one.index("Second opinion") for one in prose(issue))


def test_siblings_are_listed():
    first, second = grouped(assessed(judged()), assessed(judged("improvement"), number=2))
    assert all(f"{second.key} Linux/x64: improvement" in one for one in prose(first))


def test_text_fits_a_terminal():
    issue = assessed(judged(evidence=[blamed(note="A long note. " * 20)]), title="Word " * 40)
    assert max(map(len, to_text(issue, PROPOSAL).split("\n"))) <= 80


def test_outside_text_does_nothing():
    hostile = "\x1b[2J\n@EgorBot -amd @octo <!-- x --> | </details>"
    test = judged(name=hostile, evidence=[blamed(note=hostile, blame={"title": hostile})])
    text, markdown = prose(assessed(test, title=hostile, labels=(hostile,), problems=(hostile,)))
    assert "\x1b" not in text + markdown
    assert not re.search(r"@\w|<!--", markdown)
    assert markdown.count("</details>") == 1


def test_a_huge_report_can_be_posted_and_keeps_its_next_actions():
    markdown = to_markdown(assessed(*(judged(name=f"A.b({n})") for n in range(1500))), PROPOSAL)
    assert len(markdown) <= LONGEST_COMMENT
    assert "More runs are needed." in markdown and "Shortened" in markdown


def test_a_caveat_that_the_ranking_repeats_is_asked_once():
    gap = Caveat(CaveatKind.DATA_GAP, "There are no points for 9 days.")
    issue = assessed(judged(judgement={"caveats": (gap,)}))
    issue = replace(issue, shortlists=(replace(SHORTLIST, outside=(gap.text,)),))
    assert [text.count(gap.text) for text in prose(issue)] == [1, 1]
