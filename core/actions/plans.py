"""Building plans from writes. A write that would change nothing is left out."""

from collections import Counter
from collections.abc import Iterable, Sequence

from perftriage.core.actions.culprits import is_team
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Plan, Rule, Write, WriteKind
from perftriage.core.text import counted

_MOST_ASSIGNEES = 10


def plan_for(
    assessment: Assessment,
    rule: Rule,
    reason: str,
    writes: Iterable[Write] = (),
    *,
    culprits: Sequence[str] = (),
    waits_for: str = "",
) -> Plan:
    return Plan(
        assessment.key,
        assessment.ref,
        rule,
        reason,
        tuple(writes),
        assessment.verdict,
        _evidence(assessment),
        tuple(culprits),
        assessment.last_comment_id,
        waits_for=waits_for,
        version=assessment.version,
        remarks=assessment.remarks,
        worst_test=assessment.worst_test.filed.id if assessment.worst_test else "",
    )


def comment(text: str, target: IssueRef | None = None) -> Write:
    return Write(WriteKind.COMMENT, target, text)


def typed_comment(text: str) -> Write:
    """A comment in a triager's own words."""
    return Write(WriteKind.COMMENT, text=text, typed=True)


def close(reason: CloseReason, duplicate_of: IssueRef | None = None) -> Write:
    return Write(WriteKind.CLOSE, close_reason=reason, duplicate_of=duplicate_of)


def closing_comment(plan: Plan) -> Write | None:
    """The generated comment that says why the plan closes its issue."""
    if not plan.has(WriteKind.CLOSE):
        return None
    own = (s for s in reversed(plan.steps) if s.kind is WriteKind.COMMENT and not s.target)
    return next((write for write in own if not write.typed), None)


def remove_labels(assessment: Assessment, *names: str) -> list[Write]:
    unwanted = {name.lower() for name in names}
    present = (label for label in assessment.labels if label.lower() in unwanted)
    return [Write(WriteKind.REMOVE_LABEL, names=(label,)) for label in present]


def add_labels(names: Iterable[str], present: Iterable[str] = ()) -> list[Write]:
    missing = _missing(names, present)
    return [Write(WriteKind.ADD_LABELS, names=missing)] if missing else []


def assign(assessment: Assessment, people: Iterable[str]) -> list[Write]:
    missing = _missing((name for name in people if not is_team(name)), assessment.assignees)
    return [Write(WriteKind.ASSIGN, names=missing[:_MOST_ASSIGNEES])] if missing else []


def same_repo(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def _missing(names: Iterable[str], present: Iterable[str]) -> tuple[str, ...]:
    return outside({name.lower(): name for name in names if name}.values(), present)


def _evidence(assessment: Assessment) -> str:
    if (test := assessment.worst_test) is None:
        return "no tests"
    counts = Counter(one.verdict for one in assessment.tests)
    parts = [", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])]
    if test.points:
        later = test.judgement.later_points
        parts.append(f"{counted(test.points, 'point')}, {later} from the filed one on")
    named = (c for one in assessment.tests for c in one.culprits)
    parts += dict.fromkeys(f"{c.commit.sha[:7]} {c.level}" for c in named if c.commit)
    if any(one.override for one in assessment.tests):
        parts.append("a triager's override")
    parts.append(f"confidence {test.finding_confidence}/5")
    return "; ".join(parts)


def among(names: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """The names that `others` has, whatever their case, in the spelling of `others`."""
    spelling = {other.lower(): other for other in others}
    return tuple(spelling[name.lower()] for name in names if name.lower() in spelling)


def outside(names: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    known = {other.lower() for other in others}
    return tuple(name for name in names if name.lower() not in known)
