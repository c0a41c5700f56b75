"""What is proposed for a draft from `scan`."""

from perftriage.core.desk import audit
from perftriage.core.desk.issues.stored import issue_of
from perftriage.core.model.plan import Rule, WriteKind
from tests.support.triage import ISSUES, series


def test_a_draft_is_filed_as_written_and_only_once(triage):
    key = triage.draft()
    draft = issue_of(triage.desk, key)

    [step] = triage.proposal(key, Rule.FILE).steps
    triage.execute(key)

    assert (step.kind, step.repo) == (WriteKind.CREATE_ISSUE, ISSUES)
    assert (step.title, step.text) == (draft.title, draft.body)
    assert str(audit.filed_as(triage.desk, key)) in triage.proposal(key, Rule.WAIT).reason


def test_a_draft_that_turned_out_to_be_noise_is_not_filed(triage):
    key = triage.draft()
    histories = {test.filed.id: series("noise") for test in triage.assessment(key).tests}
    triage.admit(issue_of(triage.desk, key), histories, "drafts:1")

    assert not triage.proposal(key, Rule.WAIT).steps
