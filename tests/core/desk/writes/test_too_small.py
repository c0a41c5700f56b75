"""Closing what has settled under the smallest change of interest, and watching it."""

import pytest

from perftriage.core.desk.issues.queue import stored_rows
from perftriage.core.lab.investigation.open_tests import open_tests
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.evidence import Finding
from perftriage.core.model.judgement import Effect
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.model.view import View
from perftriage.core.queue.views import view_of
from tests.core.desk.writes.test_measured_plans import ADD, SORT, blame, measure
from tests.support.triage import Triage


def closes(triage, ref):
    return triage.proposal(ref).has(WriteKind.CLOSE)


def test_it_is_closed_with_what_remains_and_reopened_only_once_it_has_grown(triage):
    ref = triage.file("small", ADD)
    assert [view_of(row, {}) for row in stored_rows(triage.desk)] == [View.READY]
    assert open_tests(triage.assessment(ref)) == []
    triage.execute(triage.proposal(ref, Rule.TOO_SMALL))
    closed = triage.github.issue(ref)
    assert closed.state_reason == "not_planned"
    assert all(part in closed.comments[0].body for part in ("under 5%.", ADD, "It is +3."))
    for shape in ("small, wavering", "small, bad newest"):
        triage.becomes(ref, shape)
        triage.proposal(ref, Rule.WAIT)
    triage.becomes(ref, "small, grown")
    assert "+12%" in triage.proposal(ref, Rule.REOPEN).steps[1].text


@pytest.mark.parametrize("shape", ["small, young", "small, bad newest", "small, grown"])
def test_what_has_not_settled_there_stays_open_even_after_approval(triage, shape):
    ref = triage.file("small", ADD)
    triage.approve(ref)
    triage.becomes(ref, shape)
    assert triage.apply().approvals[-1].state is not ApprovalState.DONE
    assert triage.github.issue(ref).is_open and not closes(triage, ref)


def test_noise_closes_with_it_and_a_large_step_beside_it_is_measured_alone(triage):
    ref = triage.file("small", ADD, SORT)
    triage.becomes(ref, "small", **{SORT: "noise"})
    triage.proposal(ref, Rule.TOO_SMALL)
    triage.becomes(ref, "small", **{SORT: "regression"})
    assert not closes(triage, ref)
    assert [test.filed.id for test in open_tests(triage.assessment(ref))] == [SORT]


def test_only_a_siblings_step_that_matters_keeps_it_or_noise_open(triage):
    small, noise = triage.file("small", ADD), triage.file("noise", ADD, arch="x86")
    sibling = triage.file("small", ADD, arch="arm64")
    assert all(closes(triage, ref) for ref in (small, noise, sibling))
    triage.becomes(sibling, "regression")
    assert not any(closes(triage, ref) for ref in (small, noise, sibling))
    assert open_tests(triage.assessment(small))


def test_a_culprit_or_a_large_change_in_the_lab_keeps_it_open(triage):
    ref = measure(
        triage, triage.file("small", ADD), ADD, Finding.REPRODUCED, effect=Effect(3, 2, 4)
    )
    triage.proposal(ref, Rule.TOO_SMALL)
    assert not closes(triage, measure(triage, ref, ADD, Finding.REPRODUCED))
    blamed = blame(triage, triage.file("small", SORT), SORT, effect=Effect(3, 2, 4))
    triage.proposal(blamed, Rule.KNOWN_REGRESSION)


@pytest.mark.parametrize("smallest", [0, 2])
def test_a_team_with_a_lower_threshold_pursues_it(triage, smallest):
    with (triage.folder / "config.toml").open("a") as config:
        config.write(f"smallest_change = {smallest}\n")
    stricter = Triage(triage.folder, triage.clock, triage.github)
    assert not closes(stricter, stricter.file("small", ADD))
