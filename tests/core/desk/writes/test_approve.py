import subprocess
import sys

import pytest
from msgspec.structs import replace

from perftriage.core.actions.resolutions import OWN_WORDS, resolve
from perftriage.core.desk import audit
from perftriage.core.desk.writes import approve
from perftriage.core.desk.writes.undo import undo_plan
from perftriage.core.errors import InputError
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.evidence import Finding
from perftriage.core.model.plan import CloseReason, Rule, Write, WriteKind
from perftriage.core.sandbox.github.api import TRIAGER
from perftriage.core.store.facts import STAGED
from tests.support.github import Fault
from tests.support.triage import API, CODE, PULL

CLOSE = Write(WriteKind.CLOSE, close_reason=CloseReason.NOT_PLANNED)


def refusal(desk, plan):
    receipt = approve.approve(desk, [plan])
    assert not receipt.approved and not audit.unfinished(desk)
    assert approve.preview(desk, [plan]).plans[0].refusal == receipt.refused[0].text
    return receipt.refused[0].text


def undo(triage, ref):
    reverse = undo_plan(triage.desk, str(ref))
    assert triage.execute(reverse.plan).state is ApprovalState.DONE
    return " ".join(reverse.cannot)


def test_approval_records_who_and_where_and_unstages(triage):
    plan = triage.proposal(triage.file("noise"))
    STAGED.put(triage.desk.journal, plan.key, plan)
    (approval,) = triage.approve(plan)
    assert (approval.origin, approval.login, approval.plan) == (API, TRIAGER, plan)
    assert STAGED.of_all(triage.desk.journal) == {}
    assert approve.approve(triage.desk, [plan, plan]).already
    assert audit.states(triage.desk) == {plan.key: ApprovalState.PENDING}
    assert len(audit.entries(triage.desk)) == 1


def test_refusals(triage, monkeypatch):
    desk, ref = triage.desk, triage.file("regression")
    comment = triage.by_hand(ref, Write(WriteKind.COMMENT, text="Hello"))
    assert "read-only" in refusal(triage.open_desk(read_only=True), comment)
    assert "saved file" in refusal(desk, replace(comment, key="file:/report.md", issue=None))
    assert "nothing to write" in refusal(desk, triage.proposal(ref))
    assert "override" in refusal(desk, triage.by_hand(ref, CLOSE))
    assert "65,536" in refusal(
        desk, triage.by_hand(ref, Write(WriteKind.COMMENT, text="x" * 65_536))
    )
    monkeypatch.delenv("GH_TOKEN")
    monkeypatch.setenv("PATH", "")
    assert "GH_TOKEN" in refusal(triage.open_desk(), comment)


def test_an_override_closes_a_regression_and_is_not_watched_as_noise(triage):
    ref = triage.file("regression")
    triage.execute(triage.by_hand(ref, CLOSE, override_reason="By design."))
    assert not triage.github.issue(ref).is_open
    assert audit.closed_as_noise(triage.desk, 0) == {}


@pytest.mark.parametrize("shape", ["noise", "regression", "outside"])
def test_an_executed_plan_is_not_approved_again(triage, shape):
    ref = triage.file("noise" if shape == "noise" else "regression")
    if shape != "noise":
        triage.witness(ref, Finding.OUTSIDE_CAUSE if shape == "outside" else Finding.CULPRIT)
    plan = triage.proposal(ref)
    triage.execute(plan)
    receipt = approve.approve(triage.desk, [plan, triage.proposal(ref)])
    assert len(receipt.already) == 2


def test_the_preview_names_dropped_and_missing_labels_even_offline(triage):
    plan = triage.proposal(triage.witness(triage.file("regression")))
    plan = replace(plan, steps=(*plan.steps, Write(WriteKind.ADD_LABELS, names=("nowhere",))))
    cold = approve.preview(triage.desk, [plan], online=False).plans[0].writes
    assert "not known yet" in cold[1].warnings[0] and not triage.github.requests()
    shown = approve.preview(triage.desk, [plan])
    unlabel, transfer, label, *_, on_pull, unknown = shown.plans[0].writes
    assert (unlabel.target, on_pull.target) == (plan.key, str(PULL))
    assert transfer.warnings[0].endswith("lacks: lab.") and transfer.permanent
    assert label.target.startswith(CODE) and not label.warnings
    assert unknown.missing_labels == ("nowhere",)
    triage.github.fail(Fault.OFFLINE, times=99)
    triage.clock.sleep(86_400)
    assert approve.preview(triage.open_desk(), [plan]) == shown


def test_approving_offline_uses_the_last_login(triage):
    triage.approve(triage.file("noise"))
    ref = triage.file("noise")
    triage.github.fail(Fault.OFFLINE, times=99)
    triage.desk = triage.open_desk()
    assert triage.approve(ref)[0].login == TRIAGER
    assert "Cannot reach" in triage.apply().problem


def test_undo_restores_a_closed_issue_and_it_can_be_closed_again_by_hand(triage):
    ref = triage.file("noise")
    triage.execute(ref)
    triage.github.add_comment(ref, "demo-owner", "This one is real.")
    assert "Notifications" in undo(triage, ref)
    issue = triage.github.issue(ref)
    assert issue.is_open and "untriaged" in issue.labels
    assert [comment.author for comment in issue.comments] == ["demo-owner"]
    assert audit.closed_as_noise(triage.desk, 0) == {}
    with pytest.raises(InputError, match="left to undo"):
        undo_plan(triage.desk, str(ref))
    assert triage.proposal(ref, Rule.WAIT).steps == ()
    again = resolve(None, triage.assessment(ref), triage.desk.settings, OWN_WORDS, "We spoke.")
    assert triage.execute(again).state is ApprovalState.DONE


def test_undo_after_a_transfer_says_that_it_stays(triage):
    ref = triage.witness(triage.file("regression"))
    moved = triage.execute(ref).ref
    assert "transfer" in undo(triage, moved)
    issue = triage.github.issue(ref)
    assert (issue.ref, issue.assignees, issue.comments) == (moved, (), ())
    assert "performance" not in issue.labels and triage.github.issue(PULL).comments == ()


def test_undo_leaves_alone_what_was_there_before(triage):
    ref = triage.file("regression")
    triage.execute(triage.by_hand(ref, Write(WriteKind.ADD_LABELS, names=("lab", "outside-cause"))))
    undo(triage, ref)
    assert triage.github.issue(ref).labels == ("untriaged", "os-linux", "lab")


def test_undo_of_a_failed_plan_drops_the_rest_of_it(triage):
    ref = triage.file("noise")
    triage.github.fail(Fault.FORBIDDEN, "PATCH")
    triage.execute(ref)
    undo(triage, ref)
    issue = triage.github.issue(ref)
    assert issue.is_open and not issue.comments and not audit.unfinished(triage.desk)


def test_watching_the_outbox_imports_nothing_heavy():
    modules = "perftriage.core.desk.audit, perftriage.core.desk.writes.outbox"
    code = f"import sys, {modules}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"httpx", "numpy", "filelock"}.isdisjoint(imported)
