"""The rules. The first that matches proposes the plan.

A rule is a member of `Rule`, with its traits, and a method that `_Rules.first_match` calls.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain

from msgspec.structs import replace

from perftriage.core.actions import plans
from perftriage.core.actions.comments import CommentWriter
from perftriage.core.actions.culprits import BlamedCommit, blamed_commits, handles
from perftriage.core.actions.outbox.culprit_marker import with_culprits
from perftriage.core.actions.plans import plan_for, same_repo
from perftriage.core.model.assessment import Assessment, CloseBlocker, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import Config, same_commit, short_sha
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.model.judgement import OUTSIDE_CAUSES, Verdict
from perftriage.core.model.plan import CloseReason, Measurement, Plan, Rule, Write, WriteKind
from perftriage.core.model.thread import RemarkKind
from perftriage.core.settings import Settings
from perftriage.core.text import counted

_DEAD_ENDS = {
    Finding.NOT_REPRODUCED: "The step lasts, but a measurement did not reproduce it.",
    Finding.NARROWED: "A bisection narrowed the range but could not name one commit.",
    Finding.INCONCLUSIVE: "A measurement gave no answer.",
}


def propose(
    assessment: Assessment, settings: Settings, why_unmeasurable: Callable[[Config], str]
) -> Plan:
    if not assessment.is_open:
        return plan_for(assessment, Rule.WAIT, "It has been closed or moved.")
    plan = _Rules(assessment.without_remarks(), settings, why_unmeasurable).first_match()
    return _unless_locked(assessment, _deferring_to_people(assessment, plan))


def closing(assessment: Assessment, settings: Settings) -> Plan:
    """R1 or R2, for an issue that is closable."""
    wording = CommentWriter(assessment, settings)
    if assessment.verdict is Verdict.NOISE:
        rule, reason, text = Rule.NOISE, "Every test is noise.", wording.noise()
    else:
        rule, reason = Rule.RECOVERED, "Every test has recovered or is noise."
        text = wording.recovered()
    writes = (
        plans.comment(text),
        *triaged(assessment, settings),
        plans.close(CloseReason.NOT_PLANNED),
    )
    return plan_for(assessment, rule, reason, writes)


def reopening(assessment: Assessment, settings: Settings, *, was_fixed: bool = False) -> Plan:
    writes = (
        Write(WriteKind.REOPEN),
        plans.comment(CommentWriter(assessment, settings).reopen(was_fixed)),
        *plans.add_labels([settings.actions.untriaged_label], assessment.labels),
    )
    reason = f"It was closed as {'fixed' if was_fixed else 'noise'}, but the step has lasted."
    return _unless_locked(assessment, plan_for(assessment, Rule.REOPEN, reason, writes))


def filing(assessment: Assessment, draft: Issue, settings: Settings) -> Plan:
    if assessment.verdict.closable:
        return plan_for(assessment, Rule.WAIT, f"Nothing to file: it is {assessment.verdict}.")
    if not (repo := settings.github.issues):
        return plan_for(assessment, Rule.WAIT, "There is nowhere to file it. Set [github] issues.")
    labels = tuple(filter(None, settings.actions.filing_labels))
    create = Write(
        WriteKind.CREATE_ISSUE, text=draft.body, title=draft.title, names=labels, repo=repo
    )
    return plan_for(assessment, Rule.FILE, "A scan found it, and it is not filed yet.", [create])


def triaged(assessment: Assessment, settings: Settings) -> list[Write]:
    """Removes the untriaged label, unless a transfer has made it the area owner's."""
    if _handed_over(assessment, settings):
        return []
    return plans.remove_labels(assessment, settings.actions.untriaged_label)


def _handed_over(assessment: Assessment, settings: Settings) -> bool:
    github = settings.github
    return same_repo(assessment.repo, github.code_repo) and not same_repo(
        github.issues, github.code_repo
    )


def _deferring_to_people(assessment: Assessment, plan: Plan) -> Plan:
    """Every rule's plan passes here, so none can close over what a person said or did."""
    if assessment.close_blocker is CloseBlocker.PERSON and plan.has(WriteKind.CLOSE):
        reason = f"{assessment.remarks[0]} Read the thread, and decide by hand. {plan.reason}"
        return plan_for(assessment, Rule.WAIT, reason)
    said = [str(one) for one in assessment.remarks[:1] if one.kind is RemarkKind.COMMENTED]
    reason = " ".join([*said, plan.reason]) if plan.steps else plan.reason
    return replace(plan, reason=reason, remarks=assessment.remarks)


def _unless_locked(assessment: Assessment, plan: Plan) -> Plan:
    if not (assessment.locked and plan.steps):
        return plan
    return plan_for(assessment, Rule.WAIT, f"It is locked; unlock it on GitHub. {plan.reason}")


class _Rules:
    def __init__(
        self, issue: Assessment, settings: Settings, why_unmeasurable: Callable[[Config], str]
    ) -> None:
        self._issue = issue
        self._settings = settings
        self._why_unmeasurable = why_unmeasurable
        self._wording = CommentWriter(issue, settings)
        self._only_verdict_blocks = issue.close_blocker is CloseBlocker.VERDICT
        causes = issue.event.causes if issue.event and not _handed_over(issue, settings) else ()
        self._led_elsewhere = [cause for cause in causes if cause.lead]
        self._lead = next((cause.lead for cause in self._led_elsewhere), None)
        self._explained = {test for cause in self._led_elsewhere for test in cause.tests}
        self._unexplained = [
            test
            for test in issue.tests
            if not test.verdict.closable and test.filed.id not in self._explained
        ]
        self._regressions = sorted(
            (test for test in self._unexplained if test.verdict is Verdict.REGRESSION),
            key=lambda test: -test.judgement.score,
        )

    def first_match(self) -> Plan:
        if self._issue.closable:
            return closing(self._issue, self._settings)
        return (
            self._improvement()
            or self._duplicate()
            or self._known_regression()
            or self._linked(
                self._outside_cause()
                or self._not_reproduced()
                or self._needs_measurement()
                or self._wait()
            )
        )

    @cached_property
    def _obstacle(self) -> str:
        """The close blocker in words, unless it is only the verdict."""
        issue = self._issue
        if issue.close_blocker is CloseBlocker.UNREAD:
            return " ".join(issue.problems) or "No test could be read."
        if issue.close_blocker is CloseBlocker.HISTORY and (unread := issue.unread_history):
            return f"The history of {unread.filed.id} could not be read, so no rule closes it."
        if issue.close_blocker is CloseBlocker.CONTRADICTED and issue.event:
            test, sibling = issue.event.contradictions[0]
            return f"{sibling} shows a lasting step in {test}. Compare them, or set its verdict."
        return ""

    def _improvement(self) -> Plan | None:
        if self._issue.verdict is not Verdict.IMPROVEMENT or not self._only_verdict_blocks:
            return None
        writes = (
            plans.comment(self._wording.improvement()),
            *triaged(self._issue, self._settings),
            plans.close(CloseReason.COMPLETED),
        )
        reason = "It improved, and no test regressed."
        return plan_for(self._issue, Rule.IMPROVEMENT, reason, writes)

    def _duplicate(self) -> Plan | None:
        issue, lead = self._issue, self._lead
        blocked = issue.close_blocker not in (CloseBlocker.VERDICT, CloseBlocker.CONTRADICTED)
        if not lead or blocked or issue.unexplained(self._explained) or self._own_culprits:
            return None
        writes = (
            plans.comment(self._wording.duplicate(lead, self._led_elsewhere)),
            *triaged(issue, self._settings),
            plans.close(CloseReason.DUPLICATE, lead),
        )
        shas = [cause.commit.sha for cause in self._led_elsewhere]
        reason = f"The culprit of {lead}, {_hashes(shas)}, explains every test that moved."
        return plan_for(issue, Rule.DUPLICATE, reason, writes, culprits=shas, waits_for=str(lead))

    def _linked(self, plan: Plan) -> Plan:
        if not self._lead:
            return plan
        rest = self._issue.unexplained(self._explained)
        link = plans.comment(self._wording.partly_explained(self._led_elsewhere, rest))
        explained = counted(len(self._explained), "test")
        return replace(
            plan,
            reason=f"{plan.reason} The culprit of {self._lead} explains {explained} here.",
            steps=(link, *plan.steps),
            culprits=tuple(cause.commit.sha for cause in self._led_elsewhere),
        )

    def _not_reproduced(self) -> Plan | None:
        issue = self._issue
        if not issue.not_reproduced:
            return None
        writes = (
            plans.comment(self._wording.not_reproduced()),
            *triaged(issue, self._settings),
            plans.close(CloseReason.NOT_PLANNED),
        )
        reason = (
            f"In {counted(len(self._unexplained), 'test')}, the lab shows that any change is less "
            "than half of what was filed."
        )
        if issue.verdict is Verdict.REGRESSION:
            reason += " Its history shows a lasting step, so look before you accept."
        plan = plan_for(issue, Rule.NOT_REPRODUCED, reason, writes)
        if odd := next((test for test in self._unexplained if test.odd_level), None):
            doubt = (
                f"It measured {odd.odd_level} for a test that was filed at {odd.filed.baseline}. "
                "Check that the command runs that test."
            )
            return replace(plan, reason=f"{reason} {doubt}", doubt=doubt)
        return plan

    @cached_property
    def _own_culprits(self) -> list[BlamedCommit]:
        """The culprits that no other issue hands over."""
        theirs = [cause.commit.sha for cause in self._led_elsewhere]
        return [
            blamed
            for blamed in blamed_commits(self._issue, self._inherited())
            if not any(same_commit(blamed.commit.sha, sha) for sha in theirs)
        ]

    def _inherited(self) -> list[Evidence]:
        """A sibling's culprits that this issue is to hand over, as it was transferred first."""
        if not (event := self._issue.event) or not _handed_over(self._issue, self._settings):
            return []
        led = [cause.commit.sha for cause in event.causes if not cause.lead]
        return [
            record
            for record in event.lead_culprits
            if record.commit and any(same_commit(record.commit.sha, sha) for sha in led)
        ]

    def _known_regression(self) -> Plan | None:
        issue, github = self._issue, self._settings.github
        if not (found := self._own_culprits):
            return None
        repo = github.code_repo
        stays = same_repo(issue.repo, repo) or same_repo(github.issues, repo)
        area = "" if _handed_over(issue, self._settings) else found[0].commit.area_label
        told = plans.comment(self._wording.known_regression(found, self._led_elsewhere))
        pulls = {c.commit.pull: c for c in reversed(found) if c.commit.pull and repo}
        writes = (
            *triaged(issue, self._settings),
            *(() if stays else [Write(WriteKind.TRANSFER, repo=repo)]),
            *plans.add_labels(
                [*self._settings.actions.regression_labels, area], issue.labels if stays else ()
            ),
            with_culprits(told, found, [test.filed for test in issue.tests]),
            *plans.assign(issue, handles(name for c in found for name in c.commit.authors)),
            *(
                plans.comment(self._wording.on_pull(blamed), IssueRef(repo, pull))
                for pull, blamed in sorted(pulls.items())
            ),
        )
        reason = " ".join(
            f"{c.commit.sha[:7]} is the {c.evidence.level} culprit of "
            f"{counted(len(c.tests), 'test')}{'' if c.people else '; nobody is known to ping'}."
            for c in found
        )
        shas = [blamed.commit.sha for blamed in found]
        return plan_for(issue, Rule.KNOWN_REGRESSION, reason, writes, culprits=shas)

    def _outside_cause(self) -> Plan | None:
        candidates = (t for t in self._unexplained if t.verdict is not Verdict.IMPROVEMENT)
        why = next(filter(None, map(_outside_cause_of, candidates)), "")
        if not why or not all(_outside_cause_of(t) or _coincidence(t) for t in self._regressions):
            return None
        if self._issue.not_reproduced and not self._regressions:
            return None  # the histories show no step for an outside cause to explain
        writes = (
            plans.comment(self._wording.outside_cause(why)),
            *triaged(self._issue, self._settings),
            *plans.add_labels([self._settings.actions.outside_cause_label], self._issue.labels),
        )
        return plan_for(self._issue, Rule.OUTSIDE_CAUSE, why, writes)

    def _needs_measurement(self) -> Plan | None:
        test = next((t for t in self._regressions if not self._why_not_measure(t)), None)
        if test is None:
            return None
        suspect = test.culprits[0].commit if test.culprits else None
        if suspect and not any(r.level is Level.MEASURED and r.commit for r in test.evidence):
            job = Measurement("verify", test.filed.id, suspect.sha)
            reason = f"Verify {suspect.sha[:7]}, the top suspect for {test.filed.id}."
        else:
            job = Measurement("bisect", test.filed.id)
            reason = f"Bisect {test.range}: no commit is known to explain {test.filed.id}."
        plan = plan_for(self._issue, Rule.NEEDS_MEASUREMENT, reason)
        return replace(plan, measurement=job, about=test.filed.id)

    def _why_not_measure(self, test: TestAssessment) -> str:
        """One try at a whole range speaks for all its tests. A try at one suspect does not."""
        tried = (
            _DEAD_ENDS[record.finding]
            for other in (test, *self._issue.tests)
            if other.evidence and other.filed.range == test.filed.range
            for record in reversed(other.evidence)
            if record.level is Level.MEASURED and record.finding in _DEAD_ENDS
            if record.commit is None
        )
        if test.range is None:
            return "It has no commit range."
        return next(tried, "") or self._why_unmeasurable(test.filed.config)

    def _wait(self) -> Plan:
        plan, test = plan_for(self._issue, Rule.WAIT, self._what_is_missing()), self._holdout()
        return replace(plan, about=test.filed.id) if test else plan

    def _holdout(self) -> TestAssessment | None:
        """The test that stands for those which keep the issue open."""
        left = [test for test in self._unexplained if not test.ruled_out]
        unclear = [test for test in left if test.verdict is Verdict.UNCLEAR]
        # A test that was measured in vain comes first, as measuring the rest would not close it.
        regressions = (test for test in self._regressions if not test.ruled_out)
        return next(chain(regressions, filter(_after_measuring, unclear), unclear), None)

    def _what_is_missing(self) -> str:
        issue = self._issue
        if all(test.ruled_out for test in self._unexplained) and self._unexplained:
            seen = f"A measurement of {issue.seen_in_lab} shows a change. Compare them."
            return f"It did not reproduce here. {self._obstacle or seen}"
        left = [test for test in self._unexplained if not test.ruled_out]
        done = len(self._unexplained) - len(left)
        tally = f"The lab ruled out {done} of {len(self._unexplained)} open tests. " if done else ""
        return tally + self._what_keeps_open(left)

    def _what_keeps_open(self, tests: Sequence[TestAssessment]) -> str:
        first = self._holdout()
        if first and first.verdict is Verdict.REGRESSION:
            why = self._why_not_measure(first)
            return f"The regression needs a measured or confirmed culprit. {why}"
        unclear = [test for test in tests if test.verdict is Verdict.UNCLEAR]
        if first is None:
            return self._obstacle or "Some tests improved for a reason that is not known."
        remedy = first.judgement.would_settle if first.judgement.verdict is first.verdict else ""
        remedy = _after_measuring(first) or (remedy and f"What would decide it: {remedy}")
        count = f"{counted(len(unclear), 'test is', 'tests are')} unclear."
        return " ".join(filter(None, (count, first.reason, remedy, self._obstacle)))


def _hashes(shas: Sequence[str]) -> str:
    return " and ".join(map(short_sha, shas))


def _after_measuring(test: TestAssessment) -> str:
    """Why measuring the whole range did not decide it, or "" if that was not tried."""
    tries = (r for r in reversed(test.evidence) if r.level is Level.MEASURED and not r.commit)
    if (record := next(tries, None)) is None:
        return ""
    if record.finding is not Finding.NOT_REPRODUCED:
        return "A measurement gave no answer. Decide by its chart, or wait for more points."
    return (
        "A measurement did not reproduce it. To close it, one must show that any change here is "
        "less than half of what was filed, in its present range and on a host that covers it "
        "([lab] platforms). None may have seen the change. Decide by its chart."
    )


def _coincidence(test: TestAssessment) -> str:
    return next((c.text for c in test.judgement.caveats if c.kind in OUTSIDE_CAUSES), "")


def _outside_cause_of(test: TestAssessment) -> str:
    for record in test.evidence:
        if record.finding is Finding.OUTSIDE_CAUSE and record.level is not Level.GUESSED:
            return record.note or "The cause was found to lie outside the code."
        if record.finding is Finding.NOT_REPRODUCED and (coincidence := _coincidence(test)):
            return f"A measurement did not reproduce it. {coincidence}"
    return ""
