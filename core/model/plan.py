"""Writes to GitHub, as proposed, staged and approved. These types are stored in the journal."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.thread import IssueVersion, Remark


class Rule(StrEnum):
    NOISE = "R1_noise"
    RECOVERED = "R2_recovered"
    DUPLICATE = "R3_known_regression_duplicate"
    KNOWN_REGRESSION = "R4_known_regression_new"
    OUTSIDE_CAUSE = "R5_outside_cause"
    IMPROVEMENT = "R6_improvement"
    NEEDS_MEASUREMENT = "R7_needs_measurement"
    WAIT = "R8_wait"
    REOPEN = "reopen"
    FILE = "file"
    BY_HAND = "by_hand"
    UNDO = "undo"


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

    @property
    def exact_text(self) -> str:
        """What a person reads before approving it: the title, if it has one, and the text."""
        return "\n\n".join(filter(None, (self.title, self.text)))


class Measurement(Struct, frozen=True):
    """The job that a plan proposes to start."""

    kind: Literal["verify", "bisect"]
    test: str
    commit: str | None = None  # the suspect to verify


class Plan(Struct, frozen=True):
    key: str  # the issue's
    issue: IssueRef | None  # None for a draft, and for a saved file, which cannot be approved
    rule: Rule
    reason: str
    steps: tuple[Write, ...] = ()
    verdict: Verdict = Verdict.UNCLEAR  # the issue's, when the plan was made
    evidence: str = ""  # what it rests on, in a line, for the audit trail
    culprits: tuple[str, ...] = ()  # the commits that its text blames
    last_comment_id: int = 0  # anyone else's comment after this one stops the plan
    override_reason: str = ""  # why a person closes an issue that is not closable
    waits_for: str = ""  # the key of the lead, whose plan must end first
    measurement: Measurement | None = None
    version: IssueVersion | None = None  # of the issue; any change to it stops the plan
    remarks: tuple[Remark, ...] = ()  # what people had said and done by then

    def has(self, kind: WriteKind) -> bool:
        return any(step.kind is kind for step in self.steps)
