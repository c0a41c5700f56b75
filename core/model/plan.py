"""Writes to GitHub, as proposed, staged and approved. These types are stored in the journal."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from perftriage.core.model.hand_over import MarkedCulprit
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Awaited, Verdict
from perftriage.core.model.thread import IssueVersion, Remark
from perftriage.core.model.view import View


class RuleTraits(Struct, frozen=True):
    """What the queue, approval and the outbox need to know about a rule."""

    title: str  # its name in plain words, for people
    view: View | None = None  # where its rows show; None leaves that to the verdict
    closes_as_noise: bool = False  # the closed issue is watched, in case its step lasts
    closes_on_own_grounds: bool = False  # it needs no override; its rule checks the grounds
    needs_lead: bool = False  # it rests on the assessment of its event's lead
    may_repeat: bool = False  # a person may want the same plan again after it was applied


class Rule(StrEnum):
    """Why a plan was made: the value that is stored, and the rule's traits."""

    traits: RuleTraits

    def __new__(cls, value: str, traits: RuleTraits) -> "Rule":
        rule = str.__new__(cls, value)
        rule._value_, rule.traits = value, traits
        return rule

    NOISE = "R1_noise", RuleTraits("noise", closes_as_noise=True)
    RECOVERED = "R2_recovered", RuleTraits("recovered", closes_as_noise=True)
    DUPLICATE = (
        "R3_known_regression_duplicate",
        RuleTraits("duplicate", View.READY, closes_on_own_grounds=True, needs_lead=True),
    )
    KNOWN_REGRESSION = "R4_known_regression_new", RuleTraits("known cause", View.READY)
    OUTSIDE_CAUSE = "R5_outside_cause", RuleTraits("outside cause", View.READY)
    IMPROVEMENT = (
        "R6_improvement",
        RuleTraits("improvement", View.READY, closes_on_own_grounds=True),
    )
    NEEDS_MEASUREMENT = "R7_needs_measurement", RuleTraits("needs a measurement")
    WAIT = "R8_wait", RuleTraits("wait")
    NOT_REPRODUCED = (
        "R9_not_reproduced",
        RuleTraits("not reproduced", View.READY, closes_as_noise=True),
    )
    TOO_SMALL = "too_small", RuleTraits("too small", View.READY, closes_as_noise=True)
    IMPLAUSIBLE = "implausible_culprit", RuleTraits("unlikely culprit", View.ACT)
    CORRECTION = "correction", RuleTraits("correction", View.READY, may_repeat=True)
    BY_RANGE = "by_range", RuleTraits("range only", View.READY)
    SAME_RANGE = (
        "same_range",
        RuleTraits("same range", View.READY, closes_on_own_grounds=True, needs_lead=True),
    )
    REOPEN = "reopen", RuleTraits("reopen", View.REOPEN, may_repeat=True)
    FILE = "file", RuleTraits("file")
    BY_HAND = "by_hand", RuleTraits("by hand", may_repeat=True)
    BY_EYE = "by_eye", RuleTraits("noise, by your eye", closes_as_noise=True, may_repeat=True)
    UNDO = "undo", RuleTraits("undo", closes_on_own_grounds=True, may_repeat=True)


class WriteKind(StrEnum):
    COMMENT = "comment"  # text
    DELETE_COMMENT = "delete_comment"  # comment_id
    ADD_LABELS = "add_labels"  # names
    REMOVE_LABEL = "remove_label"  # names, exactly one
    ASSIGN = "assign"  # names
    UNASSIGN = "unassign"  # names
    CLOSE = "close"  # close_reason, duplicate_of
    REOPEN = "reopen"
    TRANSFER = "transfer"  # repo
    CREATE_ISSUE = "create_issue"  # repo, title, text, names as labels


class CloseReason(StrEnum):
    COMPLETED = "completed"
    NOT_PLANNED = "not_planned"
    DUPLICATE = "duplicate"


class Write(Struct, frozen=True, omit_defaults=True):
    kind: WriteKind
    target: IssueRef | None = None  # None: the plan's own issue, wherever a transfer takes it
    text: str = ""
    title: str = ""
    names: tuple[str, ...] = ()
    repo: str = ""
    close_reason: CloseReason | None = None
    duplicate_of: IssueRef | None = None
    comment_id: int | None = None
    typed: bool = False  # a comment in a triager's own words
    quotes_model: bool = False  # it holds a model's words, and says so after any edit
    marked_culprits: tuple[MarkedCulprit, ...] = ()  # a hand-over's culprits, for other consoles
    report: str = ""  # the fingerprint of the report that they are about

    @property
    def exact_text(self) -> str:
        """What a person reads before approving it: the title, if it has one, and the text."""
        return "\n\n".join(filter(None, (self.title, self.text)))


class Measurement(Struct, frozen=True):
    """The job that a plan proposes to start."""

    kind: Literal["verify", "bisect"]
    test: str
    commit: str | None = None  # the suspect to verify


class WatchKind(StrEnum):
    NOISE = "noise"  # the issue comes back if its step lasts
    FIX = "fix"  # the issue comes back if later points do not show the fix
    NONE = "none"


class Watch(Struct, frozen=True):
    """What later points are checked for, after a triager has closed an issue for a reason."""

    kind: WatchKind
    later_points: int  # the most that a test had then, from the filed one on


class Plan(Struct, frozen=True):
    key: str  # the issue's
    issue: IssueRef | None  # None for a draft, and for a saved file, which cannot be approved
    rule: Rule
    reason: str
    steps: tuple[Write, ...] = ()
    verdict: Verdict = Verdict.UNCLEAR  # the issue's, when the plan was made
    evidence: str = ""  # what it rests on, in a line, for the audit log
    culprits: tuple[str, ...] = ()  # the commits that its text blames
    last_comment_id: int = 0  # anyone else's comment after this one stops the plan
    override_reason: str = ""  # why a person closes an issue that is not closable
    waits_for: str = ""  # the key of the lead, whose plan must end first
    measurement: Measurement | None = None
    version: IssueVersion | None = None  # of the issue; any change to it stops the plan
    remarks: tuple[Remark, ...] = ()  # what people had said and done by then
    watch: Watch | None = None  # None leaves it to the rule and the close reason
    about: str = ""  # the test that its reason speaks of, if it speaks of one
    worst_test: str = ""  # the issue's, to know it by once it has left the queue
    withdraws: tuple[str, ...] = ()  # the culprits that it takes back
    awaited: Awaited | None = None  # set when only more points can decide the issue

    @property
    def is_undo(self) -> bool:
        return self.rule is Rule.UNDO

    @property
    def hands_over(self) -> bool:
        is_filed_with_a_culprit = self.rule is Rule.FILE and bool(self.culprits)
        return is_filed_with_a_culprit or self.rule in (Rule.KNOWN_REGRESSION, Rule.BY_RANGE)

    @property
    def claims_fix(self) -> bool:
        return self.watch is not None and self.watch.kind is WatchKind.FIX

    def has(self, kind: WriteKind) -> bool:
        return any(write.kind is kind for write in self.steps)
