import pytest
from msgspec.structs import replace

from perftriage.core.model.judgement import Verdict
from perftriage.core.report.chance import chance_in_words


@pytest.mark.parametrize(
    ("history", "verdict", "chance", "words"),
    [
        ("unclear", "unclear", 0.5, "undecided"),
        ("unclear", "unclear", 0.2, "20% real"),
        ("regression", "regression", 0.94, "94% real"),
        ("noise", "noise", 0.02, "2% real"),
        ("unclear", "regression", 0.09, ""),
        ("regression", "regression", 0.09, ""),
        ("regression", "regression", 0.5, ""),
        ("regression", "noise", 0.94, ""),
    ],
)
def test_a_chance_never_contradicts_its_verdict(triage, history, verdict, chance, words):
    (test,) = triage.assessment(triage.file("unclear")).tests
    judgement = replace(test.judgement, verdict=Verdict(history), chance=chance)

    assert chance_in_words(replace(test, judgement=judgement, verdict=Verdict(verdict))) == words
