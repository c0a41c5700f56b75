"""What a plan would write, and what follows from it, for a person to read before approving."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.actions.outbox.reverse import permanence
from perftriage.core.actions.plans import outside
from perftriage.core.actions.summaries import describe
from perftriage.core.model.plan import Plan, Write, WriteKind


class WritePreview(Struct, frozen=True):
    step: Write  # its `title` and `text` are exactly what is sent, before the hidden marker
    action: str  # "close as not planned"
    target: str  # "dotnet/runtime#12", or "dotnet/runtime (its new number)"
    dropped_labels: tuple[str, ...] = ()  # by a transfer
    missing_labels: tuple[str, ...] = ()  # not in the repository, so they will be left out
    permanent: bool = False
    warnings: tuple[str, ...] = ()  # the three above, as sentences


def action_of(step: Write) -> str:
    return describe(replace(step, target=None, title="", text=""))


def repos_with_labels_at_stake(plan: Plan) -> set[str]:
    repos, here = set(), plan.issue.repo if plan.issue else ""
    for step in plan.steps:
        here = step.repo or here
        if step.repo or step.kind is WriteKind.ADD_LABELS:
            repos.add(step.target.repo if step.target else here)
    return repos - {""}


def writes_of(
    plan: Plan, issue_labels: Sequence[str], repo_labels: Mapping[str, Sequence[str]]
) -> tuple[WritePreview, ...]:
    """`repo_labels` lacks the repositories whose labels are not known."""
    writes = []
    here, target = (plan.issue.repo, str(plan.issue)) if plan.issue else ("", plan.key)
    labels = list(issue_labels)
    for step in plan.steps:
        repo = step.target.repo if step.target else step.repo or here
        aimed_at = step.repo if step.kind is WriteKind.CREATE_ISSUE else str(step.target or target)
        write = WritePreview(step, action_of(step), aimed_at, permanent=bool(permanence(step)))
        write = _with_label_facts(write, repo, labels, repo_labels.get(repo))
        writes.append(replace(write, warnings=(*write.warnings, *filter(None, [permanence(step)]))))
        if step.repo:
            here, target = step.repo, f"{step.repo} (its new number)"
        if step.kind is WriteKind.REMOVE_LABEL and not step.target:
            labels = list(outside(labels, step.names))
        if step.kind is WriteKind.ADD_LABELS and not step.target:
            labels += outside(step.names, [*labels, *write.missing_labels])
    return tuple(writes)


def _with_label_facts(
    write: WritePreview, repo: str, issue_labels: Sequence[str], existing: Sequence[str] | None
) -> WritePreview:
    kind = write.step.kind
    if kind not in (WriteKind.TRANSFER, WriteKind.ADD_LABELS, WriteKind.CREATE_ISSUE):
        return write
    at_stake = issue_labels if kind is WriteKind.TRANSFER else write.step.names
    if at_stake and existing is None:
        warning = f"The labels of {repo} are not known yet. Any that it lacks will be left out."
        return replace(write, warnings=(warning,))
    if not (absent := outside(at_stake, existing or ())):
        return write
    names = ", ".join(absent)
    if kind is WriteKind.TRANSFER:
        warning = f"The transfer drops the labels that {repo} lacks: {names}."
        return replace(write, dropped_labels=absent, warnings=(warning,))
    warning = f"{repo} has no label {names}. Labels are never created, so it is left out."
    return replace(write, missing_labels=absent, warnings=(warning,))
