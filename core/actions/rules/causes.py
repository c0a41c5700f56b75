"""The rules that take a regression to whoever should know of it."""

from collections.abc import Sequence

from perftriage.core.actions import plans
from perftriage.core.actions.culprits import handles
from perftriage.core.actions.outbox.culprit_marker import with_culprits
from perftriage.core.actions.plans import plan_for, same_repo
from perftriage.core.actions.rules.case import (
    BaseRule,
    Case,
    bars_a_duplicate,
    to_its_area,
    triaged,
    turned_closable,
)
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Finding, Level
from perftriage.core.model.filing import is_among, method_of, short_sha
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import OUTSIDE_CAUSES, Verdict
from perftriage.core.model.plan import CloseReason, Plan, Rule, Write
from perftriage.core.text import counted


class DuplicateRule(BaseRule):
    makes = (Rule.DUPLICATE,)

    def propose(self, case: Case) -> Plan | None:
        issue, lead = case.issue, case.lead
        if not lead or bars_a_duplicate(issue):
            return None
        if issue.unexplained(case.explained) or case.own_culprits:
            return None
        writes = (
            plans.comment(case.wording.duplicate(lead, case.led_elsewhere)),
            *triaged(issue, case.settings),
            plans.close(CloseReason.DUPLICATE, lead),
        )
        shas = [cause.commit.sha for cause in case.led_elsewhere]
        reason = f"The culprit of {lead}, {_hashes(shas)}, explains every test that moved."
        return plan_for(issue, Rule.DUPLICATE, reason, writes, culprits=shas, waits_for=str(lead))

    def against_closing(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        if why := bars_a_duplicate(issue):
            return why
        gone = lead is not None and not lead.is_open
        explained = {
            test
            for cause in (issue.event.causes if issue.event else ())
            if is_among(cause.commit.sha, plan.culprits) and (cause.lead or gone)
            for test in cause.tests
        }
        if lead and gone:
            # A lead that was closed or moved away leaves its event, and its culprits stand.
            blamed = {method_of(test.filed.id) for test in lead.tests if test.culprits}
            explained |= {t.filed.id for t in issue.tests if method_of(t.filed.id) in blamed}
        elif not explained:
            return "its lead's culprit no longer explains it"
        rest = issue.unexplained(explained)
        return f"its lead's culprit does not explain {rest[0].filed.id}" if rest else ""


class HandOverRule(BaseRule):
    makes = (Rule.KNOWN_REGRESSION,)

    def propose(self, case: Case) -> Plan | None:
        issue, settings = case.issue, case.settings
        if not (found := case.own_culprits):
            return None
        shas = [blamed.commit.sha for blamed in found]
        # Its comment lists the related issues, so a late sibling would otherwise make a new one.
        told = (*issue.dealings.told, *(issue.hand_over.culprits if issue.hand_over else ()))
        if all(is_among(sha, told) for sha in shas):
            return case.wait(f"It was handed over, with the culprit {_hashes(shas)}.")
        repo = settings.github.code_repo
        stays = same_repo(issue.repo, repo) or same_repo(settings.github.issues, repo)
        area = (
            "" if case.is_transferred and not _lost_its_area(case) else found[0].commit.area_label
        )
        writes = (*to_its_area(case, area, stays=stays), *telling_the_authors(case))
        return plan_for(issue, Rule.KNOWN_REGRESSION, whose_it_is(case), writes, culprits=shas)

    def recheck(self, plan: Plan, issue: Assessment, lead: Assessment | None) -> str:
        for cause in issue.event.causes if issue.event else ():
            is_itself = cause.lead == issue.dealings.moved_to
            if cause.lead and not is_itself and is_among(cause.commit.sha, plan.culprits):
                return f"{cause.lead} now leads its cause"
        return turned_closable(plan, issue)


def telling_the_authors(case: Case) -> list[Write]:
    """The writes of a hand-over, once the issue is in the code repository."""
    issue, found, repo = case.issue, case.own_culprits, case.settings.github.code_repo
    elsewhere = [cause for cause in case.led_elsewhere if cause.lead]
    comment = plans.comment(case.wording.known_regression(found, elsewhere))
    pulls = {c.commit.pull: c for c in reversed(found) if c.commit.pull and repo}
    return [
        with_culprits(comment, found, [test.filed for test in issue.tests]),
        *plans.assign(issue, handles(name for c in found for name in c.commit.authors)),
        *(
            plans.comment(case.wording.on_pull(blamed), IssueRef(repo, pull))
            for pull, blamed in sorted(pulls.items())
        ),
    ]


def whose_it_is(case: Case) -> str:
    return " ".join(
        f"{short_sha(c.commit.sha)} is the {c.evidence.level} culprit of "
        f"{counted(len(c.tests), 'test')}{'' if c.people else '; nobody is known to ping'}."
        for c in case.own_culprits
    )


def _lost_its_area(case: Case) -> bool:
    """Whether a correction took its area's label, and nobody has given it another."""
    issue, prefix = case.issue, case.settings.code.area_prefix.lower()
    has_one = any(label.lower().startswith(prefix) for label in issue.labels)
    return bool(issue.hand_over and issue.hand_over.is_withdrawn and prefix) and not has_one


class OutsideCauseRule(BaseRule):
    makes = (Rule.OUTSIDE_CAUSE,)
    links_siblings = True

    def propose(self, case: Case) -> Plan | None:
        issue, settings = case.issue, case.settings
        candidates = (t for t in case.unexplained if t.verdict is not Verdict.IMPROVEMENT)
        why = next(filter(None, map(_outside_cause_of, candidates)), "")
        if not why or not all(_outside_cause_of(t) or _coincidence(t) for t in case.regressions):
            return None
        if issue.not_reproduced and not case.regressions:
            return None  # the histories show no step for an outside cause to explain
        writes = (
            plans.comment(case.wording.outside_cause(why)),
            *triaged(issue, settings),
            *plans.add_labels([settings.actions.outside_cause_label], issue.labels),
        )
        return plan_for(issue, Rule.OUTSIDE_CAUSE, why, writes)


def _coincidence(test: TestAssessment) -> str:
    return next((c.text for c in test.judgement.caveats if c.kind in OUTSIDE_CAUSES), "")


def _outside_cause_of(test: TestAssessment) -> str:
    for record in test.evidence:
        if record.finding is Finding.OUTSIDE_CAUSE and record.level is not Level.GUESSED:
            return record.note or "The cause was found to lie outside the code."
        if record.finding is Finding.NOT_REPRODUCED and (coincidence := _coincidence(test)):
            return f"A measurement did not reproduce it. {coincidence}"
    return ""


def _hashes(shas: Sequence[str]) -> str:
    return " and ".join(map(short_sha, shas))
