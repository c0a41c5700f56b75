"""A transferred issue goes by its old number and by its new one."""

import pytest
from msgspec.structs import replace

from perftriage.core.desk.issues.numbers import locate
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.errors import InputError, NotFoundError
from perftriage.core.model.plan import Write, WriteKind
from tests.support.triage import CODE, ISSUES


def test_both_numbers_mean_the_issue_as_it_is_now(triage, tmp_path):
    old = triage.witness(triage.file("regression"))
    colleague, stranger = (triage.colleague(tmp_path / name) for name in ("one", "two"))
    colleague.admit(triage.github.issue(old), {})
    new = triage.execute(old).ref
    colleague.admit(replace(triage.github.issue(new), **gone(old)), {})

    assert new.number != old.number
    for console in (triage, colleague, stranger):
        for text in (str(new.number), f"#{old.number}", str(old), str(new)):
            assert fetch_assessment(console.desk, text).key == str(new)
    with pytest.raises(NotFoundError):
        fetch_assessment(triage.desk, "77")  # a pull request is no report


def gone(ref):
    return {"key": str(ref), "repo": ref.repo, "number": ref.number, "is_open": False}


def test_a_number_that_both_repositories_have_must_be_spelt_out(triage):
    old = triage.file("regression")
    new = triage.execute(triage.by_hand(old, Write(WriteKind.TRANSFER, repo=CODE))).ref
    while triage.github.add_issue(ISSUES, "Filler", "").number < new.number - 1:
        pass
    twin = triage.file("noise")

    assert twin.number == new.number
    with pytest.raises(InputError, match=f"Write {twin} or {new}"):
        locate(triage.desk, str(new.number))
    assert [locate(triage.desk, str(ref)) for ref in (twin, new, old)] == [twin, new, new]
