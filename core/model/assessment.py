"""The one record behind an issue's screen, JSON, Markdown and comments."""

from collections.abc import Container
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.model.diagnosis import Diagnosis
from perftriage.core.model.event import Event
from perftriage.core.model.evidence import (
    Attempt,
    Coverage,
    Evidence,
    Finding,
    Level,
    OuterCheck,
    Override,
)
from perftriage.core.model.explanation import Explanation
from perftriage.core.model.filing import (
    CommitRange,
    FiledTest,
    SecondOpinion,
    is_among,
    same_commit,
    short_sha,
)
from perftriage.core.model.hand_over import Accusation, HandOver
from perftriage.core.model.issue import IssueRef, IssueSource
from perftriage.core.model.judgement import Effect, Judgement, Verdict
from perftriage.core.model.plan import Plan
from perftriage.core.model.suspects import Shortlist
from perftriage.core.model.thread import IssueVersion, Remark

LASTING = frozenset({Verdict.REGRESSION, Verdict.IMPROVEMENT})
_SHOWS_ITS_SIZE = (Finding.CULPRIT, Finding.REPRODUCED, Finding.NARROWED)
_LEAST_STEP_PERCENT = 5.0


class Spark(Struct, frozen=True):
    """A history in a few cells, each a height from 0 to 7."""

    before: bytes = b""
    after: bytes = b""  # from the filed point on


class Tried(Struct, frozen=True, array_like=True):
    attempt: Attempt
    coverage: Coverage  # of the host that was asked
    was_cut_short: bool = False  # by a night's budget, or by failed builds


class TestAssessment(Struct, frozen=True):
    __test__ = False

    filed: FiledTest
    judgement: Judgement  # the history's word alone
    verdict: Verdict  # after measurements and overrides
    reason: str
    range: CommitRange | None = None  # the best known: picked, measured, narrowed or filed
    spark: Spark = Spark()
    history_source: str = ""
    history_problem: str = ""  # why there is no history
    points: int = 0
    evidence: tuple[Evidence, ...] = ()  # what still stands, oldest first
    culprits: tuple[Evidence, ...] = ()  # of the highest level there is
    override: Override | None = None
    finding_confidence: int = 1
    finding_rationale: str = ""
    regression_confidence: int = 1
    regression_rationale: str = ""
    seen_in_lab: bool = False  # some measurement showed the change, even one that no longer stands
    # The measurement that ruled out half the filed change, on a host that covers the test.
    ruled_out: Evidence | None = None
    filed_span: tuple[float, float] | None = None  # the history's dates for the filed range
    range_is_settled: bool = False  # a person picked `range`, or a measurement narrowed it
    corroborated_by: str = ""  # the sibling whose step decided a verdict that was unclear
    history_unread: bool = False  # it has a history, which the latest fetch did not bring
    is_weak_step: bool = False  # its history shows a step, too weak to make the issue a regression
    why_unmeasurable: str = ""  # on any configured host
    lacks_a_host: bool = False  # the lab is set up, but no host of it could count for this test
    has_declared_host: bool = False
    can_be_tried: bool = False  # some host could run it, whether or not it covers it
    tried: tuple[Tried, ...] = ()  # with today's commands
    odd: Evidence | None = None  # a measurement so far from the filed level that it decides nothing
    awaits_check: OuterCheck | None = None  # the lab saw the change; this must show that it lasts
    too_small: bool = False  # it has settled under the smallest change of interest
    surely_large: bool = False  # its settled level, or the lab, puts it over that

    @property
    def firm_culprits(self) -> tuple[Evidence, ...]:
        """Those that were measured or confirmed."""
        return tuple(record for record in self.culprits if record.level is not Level.GUESSED)

    @property
    def is_held(self) -> bool:
        """Whether it waits for its next point, which no measurement of its range can replace."""
        return self.verdict is Verdict.UNCLEAR and self.judgement.held is not None

    @property
    def lasting_step(self) -> Effect | None:
        """What its history shows, where a lasting step is in question and one was fitted."""
        if self.too_small and self.judgement.remains:
            return self.judgement.remains.size
        said = self.judgement.held or self.judgement.verdict
        if self.verdict.closable or said.closable or (size := self.judgement.size) is None:
            return None
        # A measurement or a person may have decided what the history could not.
        is_overruled = self.verdict in LASTING and said not in LASTING
        is_contrary = (size.percent > 0) != (self.filed.compare.value > self.filed.baseline.value)
        return None if is_overruled and (is_contrary or self.measured_effect) else size

    @property
    def measured_effect(self) -> Effect | None:
        """The latest measurement that showed its change."""
        shown = (r for r in reversed(self.evidence) if r.finding in _SHOWS_ITS_SIZE and r.effect)
        return None if self.verdict.closable else next((record.effect for record in shown), None)

    @property
    def change_percent(self) -> float | None:
        """The lasting size, or else the measured one. Without either, as filed."""
        size = self.lasting_step or self.measured_effect
        return size.percent if size else self.filed.change_percent

    def worse_by(self, percent: float) -> float:
        """A change of the value, turned so that the filed direction is positive."""
        return percent if self.filed.compare.value >= self.filed.baseline.value else -percent

    @property
    def lasting_percent(self) -> float:
        """The size of the change to explain. A filed point can be a spike on a smaller step."""
        filed, size = abs(self.filed.change_percent or 0.0), self.judgement.size
        fitted = self.worse_by(size.percent) if size else 0.0
        is_a_step = self.judgement.verdict is Verdict.REGRESSION or fitted >= _LEAST_STEP_PERCENT
        return min(filed, max(fitted, _LEAST_STEP_PERCENT)) if size and is_a_step else filed

    @property
    def stands(self) -> bool:
        """Whether the newest points of its history still hold half of that change."""
        judgement = self.judgement
        if judgement.extent is None or (judgement.held or judgement.verdict).closable:
            return False
        now = judgement.extent.now or (0.0,)
        return min(map(self.worse_by, now)) >= self.lasting_percent / 2

    @property
    def is_tried_again(self) -> bool:
        """Whether every job on it failed or was cut short, so that the next night goes on."""
        has_begun = self.tried or any(record.has_failed for record in self.evidence)
        return bool(has_begun) and all(one.was_cut_short for one in self.tried)

    @property
    def may_lie_elsewhere(self) -> bool:
        """Whether it has a lasting step, and nothing has yet been measured around its range."""
        extent, is_a_step = self.judgement.extent, self.judgement.verdict is Verdict.REGRESSION
        done = (one.attempt for one in self.tried if not one.was_cut_short)
        is_tried = any(attempt.check is OuterCheck.WIDER for attempt in done)
        return bool(is_a_step and extent and extent.wider) and not (
            self.range_is_settled or is_tried
        )


def _worst_first(test: TestAssessment) -> tuple[float, ...]:
    """A sort key: by verdict, then by how well its change is established, then by its size."""
    is_blamed = bool(test.firm_culprits)
    is_measured = is_blamed and test.measured_effect is not None
    is_doubted = bool(test.ruled_out or test.too_small or test.is_weak_step)
    # An unclear test that was measured in vain holds its issue open. A regression gives way.
    is_in_vain = not test.seen_in_lab and any(
        record.level is Level.MEASURED and not record.commit for record in test.evidence
    )
    is_later = is_in_vain != (test.verdict is Verdict.UNCLEAR)
    size = abs(test.change_percent or 0)
    return test.verdict.rank, not is_measured, not is_blamed, is_doubted, is_later, -size


def stepped_of(stepped: int, tests: int) -> str:
    """Such as "2 of 40 stepped". Empty where the verdict says as much."""
    return f"{stepped} of {tests} stepped" if stepped and tests > 1 else ""


class Dealings(Struct, frozen=True, omit_defaults=True):
    """What our own plans have done to an issue, or are about to."""

    watched_close: Plan | None = None  # the close that later points may overturn, without writes
    told: tuple[str, ...] = ()  # the culprits that our comments on it name
    told_range: bool = False  # we handed it over with only its range
    told_outside_cause: bool = False
    will_hand_over: bool = False  # a hand-over is staged or approved
    duplicate_on: tuple[str, ...] = ()  # the culprits on which we last closed it as a duplicate
    is_closed_as_duplicate: bool = False  # and we have not reopened it
    moved_to: IssueRef | None = None  # by our transfer
    filed_as: IssueRef | None = None  # of a draft
    # None unless we transferred or filed it. Then, whether that plan left its cause untold.
    arrived_untold: bool | None = None


class CloseBlocker(Enum):
    """What keeps an issue from being closed as noise. The first that holds is given."""

    UNREAD = auto()  # it has no tests, or a row or a comment was not read
    PERSON = auto()  # see `remarks`
    HISTORY = auto()  # see `unread_history`
    # A sibling shows a lasting step in a test that is closable here. A duplicate closes over it.
    CONTRADICTED = auto()
    VERDICT = auto()  # a duplicate, an improvement and what did not reproduce close over it


class Assessment(Struct, frozen=True):
    key: str
    title: str
    verdict: Verdict
    tests: tuple[TestAssessment, ...]
    source: IssueSource = IssueSource.GITHUB
    repo: str = ""
    number: int | None = None
    url: str = ""
    platform: str = ""
    filed_at: float | None = None
    is_open: bool = True
    locked: bool = False
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    last_comment_id: int = 0  # the newest comment that this assessment read
    problems: tuple[str, ...] = ()  # unread rows or comments, a count unlike the title's
    notes: tuple[str, ...] = ()
    second_opinion: SecondOpinion | None = None
    diagnoses: tuple[Diagnosis, ...] = ()  # oldest first
    shortlists: tuple[Shortlist, ...] = ()
    event: Event | None = None
    version: IssueVersion | None = None  # None when it is not on GitHub
    remarks: tuple[Remark, ...] = ()  # comments, the newest first; then what people did
    chance: float = 0.5  # the probability that some test of it has a lasting change
    own_assignee: str = ""  # the triager's login, if it is assigned to them
    claimant: str = ""  # the colleague whose issue it is: assigned to them, and not to the triager
    hand_over: HandOver | None = None
    accusations: tuple[Accusation, ...] = ()
    dealings: Dealings = Dealings()
    cautions: tuple[str, ...] = ()  # why a scan suspects something other than the code
    draft_body: str | None = None  # what filing it would post
    explanations: tuple[Explanation, ...] = ()  # the newest first; no rule reads them

    @property
    def ref(self) -> IssueRef | None:
        if self.source is not IssueSource.GITHUB or self.number is None:
            return None
        return IssueRef(self.repo, self.number)

    @property
    def label(self) -> str:
        """How people call it."""
        if self.source is IssueSource.DRAFT:
            return self.key
        return f"#{self.number}" if self.number is not None else self.source.value

    @property
    def close_blocker(self) -> CloseBlocker | None:
        """The one answer to "may it close?", for the rules, approval and the outbox."""
        if self.problems or not self.tests:
            return CloseBlocker.UNREAD
        if self.remarks:
            return CloseBlocker.PERSON
        if self.unread_history:
            return CloseBlocker.HISTORY
        if self.event and self.event.contradictions:
            return CloseBlocker.CONTRADICTED
        return None if self.verdict.closable else CloseBlocker.VERDICT

    @property
    def unread_history(self) -> TestAssessment | None:
        """A test whose history could not be read, and which no person has called closable."""
        unread = (test for test in self.tests if test.history_unread)
        return next((t for t in unread if not (t.override and t.verdict.closable)), None)

    @property
    def closable(self) -> bool:
        return self.close_blocker is None

    @property
    def stepped(self) -> int:
        """How many tests show a lasting step."""
        return sum(test.verdict in LASTING for test in self.tests)

    @property
    def seen_in_lab(self) -> str:
        """The key of this issue or a sibling, if a measurement showed a change there."""
        if any(test.seen_in_lab for test in self.tests):
            return self.key
        return self.event.seen_in_lab if self.event else ""

    @property
    def not_reproduced(self) -> bool:
        """Whether only its verdict keeps it open, and the lab has ruled out every open test."""
        if self.close_blocker is not CloseBlocker.VERDICT or self.seen_in_lab:
            return False
        return all(test.verdict.closable or test.ruled_out for test in self.tests)

    def unexplained(self, explained: Container[str]) -> list[TestAssessment]:
        """The other tests that keep it open: not closable, too small, or ruled out by the lab."""
        return [
            test
            for test in self.tests
            if not (test.verdict.closable or test.ruled_out or test.filed.id in explained)
            if not test.too_small
        ]

    @property
    def firm_culprit_hashes(self) -> list[str]:
        records = (record for test in self.tests for record in test.firm_culprits)
        return list(dict.fromkeys(record.commit.sha for record in records if record.commit))

    def caution_about(self, explanation: Explanation) -> str:
        """Where it disagrees with the evidence, or has none behind it. Otherwise ""."""
        sha = explanation.suspect
        if not sha:
            return "It names no commit."
        firm = [(r.level, r.commit.sha) for t in self.tests for r in t.firm_culprits if r.commit]
        if any(same_commit(sha, culprit) for _, culprit in firm):
            return ""
        if firm:
            level, culprit = firm[0]
            return f"It names {short_sha(sha)}, but the {level} culprit is {short_sha(culprit)}."
        records = (record for test in self.tests for record in test.evidence)
        cleared = (r.commit.sha for r in records if r.commit and r.finding is Finding.CLEARED)
        if is_among(sha, cleared):
            return f"It names {short_sha(sha)}, which was ruled out."
        return f"{short_sha(sha)} is not known to be the culprit."

    @property
    def wrongly_accused(self) -> list[Accusation]:
        """The culprits that were handed over, and that a person's word has left with no test."""
        return [one for one in self.accusations if one.against and not self._blames(one.commit.sha)]

    def has_taken_back(self, sha: str) -> bool:
        """Whether a correction, by any triager, is the thread's last word on the commit."""
        return any(t.is_withdrawn and same_commit(t.commit.sha, sha) for t in self.accusations)

    def has_ruled_out(self, sha: str) -> bool:
        """Whether a person has ruled the commit out here, and no test still blames it."""
        words = (r for test in self.tests for r in test.evidence if r.level is Level.CONFIRMED)
        cleared = (r.commit.sha for r in words if r.commit and r.finding is Finding.CLEARED)
        return is_among(sha, cleared) and not self._blames(sha)

    def _blames(self, sha: str) -> bool:
        records = (
            r for test in self.tests if not test.verdict.closable for r in test.firm_culprits
        )
        return any(record.commit and same_commit(record.commit.sha, sha) for record in records)

    def without_remarks(self) -> "Assessment":
        """What the data alone says."""
        return replace(self, remarks=()) if self.remarks else self

    @property
    def ranked_tests(self) -> list[TestAssessment]:
        """Those with the issue's verdict first, and of those, what no other issue hands over."""
        causes = self.event.causes if self.event else ()
        theirs = {test for cause in causes if cause.lead for test in cause.tests}

        def order(test: TestAssessment) -> tuple[float, ...]:
            verdict, *rest = _worst_first(test)
            return test.verdict is not self.verdict, verdict, test.filed.id in theirs, *rest

        return sorted(self.tests, key=order)

    @property
    def worst_test(self) -> TestAssessment | None:
        """The one test that stands for the issue, on every screen and in its comments."""
        return next(iter(self.ranked_tests), None)

    def test(self, test_id: str) -> TestAssessment | None:
        return next((test for test in self.tests if test.filed.id == test_id), None)


class Judged(Struct, frozen=True):
    """An issue as its histories and its thread show it, and the facts still to be weighed."""

    assessment: Assessment
    evidence: tuple[Evidence, ...] = ()
    overrides: dict[str, Override] = {}
    joined_to: str | None = None  # an issue's key; "" when it was split off
    former_key: str = ""  # under which we transferred or filed it
    vouched: frozenset[str] = frozenset()  # of its evidence's setups, those vouched for
    retired: frozenset[str] = frozenset()  # and those that colleagues gave up
    pending: bool = False  # its histories have not been fetched yet
