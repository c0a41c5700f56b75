"""Plans in words: a summary for a row, and a preview of each write to read before approving."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.actions.outbox.handlers import HANDLERS
from perftriage.core.actions.plans import outside
from perftriage.core.markdown import clip, without_marks
from perftriage.core.model.plan import Plan, Rule, Write, WriteKind
from perftriage.core.text import one_line

_SUMMARY_WIDTH = 16
_EXCERPT_WIDTH = 60
# In the order of a summary. Where there is one of these, labels and comments go without saying.
_MAIN_WORDS = ("file", "reopen", "link", "transfer", "ping", "close", "EgorBot")


def describe(write: Write, *, excerpt: bool = True) -> str:
    target = f" on {write.target}" if write.target else ""
    action = HANDLERS[write.kind].action(write)
    return one_line(action + target + (_excerpt(write) if excerpt else ""))


def summarise(plan: Plan) -> str:
    """The plan in a word or two, for a row of the queue."""
    words = list(dict.fromkeys(HANDLERS[write.kind].summary(write) for write in plan.steps))
    if plan.rule is Rule.NEEDS_MEASUREMENT:
        job = plan.measurement.kind if plan.measurement else "measure"
        return f"link, {job}" if words else job
    if plan.rule is Rule.IMPLAUSIBLE:
        return "check culprit"
    if plan.rule is Rule.CORRECTION and "reopen" not in words:
        return "take back"
    if plan.rule is Rule.KNOWN_REGRESSION and "link" in words and len(words) > 1:
        words.remove("link")
    if plan.rule.traits.needs_lead and words[-1:] == ["close"]:
        return "duplicate"
    chosen = [word for word in _MAIN_WORDS if word in words] or words
    while len(", ".join(chosen)) > _SUMMARY_WIDTH:
        chosen.remove(next((w for w in ("link", "EgorBot", "ping") if w in chosen), chosen[-1]))
    return ", ".join(chosen) or "wait"


def _excerpt(write: Write) -> str:
    opening = write.title or without_marks(write.text.partition("\n")[0][:1000])
    return f": {clip(opening, _EXCERPT_WIDTH)}" if opening else ""


class WritePreview(Struct, frozen=True):
    step: Write  # its `title` and `text` are exactly what is sent, before the hidden marker
    action: str  # "close as not planned"
    target: str  # "dotnet/runtime#12", or "dotnet/runtime (its new number)"
    missing_labels: tuple[str, ...] = ()  # not in the repository, so they will be left out
    permanent: bool = False
    warnings: tuple[str, ...] = ()  # the two above, and the labels that a transfer drops


def action_of(write: Write) -> str:
    return describe(replace(write, target=None, title="", text=""))


def repos_with_labels_at_stake(plan: Plan) -> set[str]:
    repos, here = set(), plan.issue.repo if plan.issue else ""
    for write in plan.steps:
        here = write.repo or here
        if write.repo or write.kind is WriteKind.ADD_LABELS:
            repos.add(write.target.repo if write.target else here)
    return repos - {""}


def writes_of(
    plan: Plan, issue_labels: Sequence[str], repo_labels: Mapping[str, Sequence[str]]
) -> tuple[WritePreview, ...]:
    """Previews each write. `repo_labels` lacks the repositories whose labels are not known."""
    writes = []
    here, target = (plan.issue.repo, str(plan.issue)) if plan.issue else ("", plan.key)
    labels = list(issue_labels)
    for write in plan.steps:
        repo = write.target.repo if write.target else write.repo or here
        files = write.kind is WriteKind.CREATE_ISSUE
        aimed_at = write.repo if files else str(write.target or target)
        permanence = HANDLERS[write.kind].permanence.format(repo=write.repo)
        shown = WritePreview(write, action_of(write), aimed_at, permanent=bool(permanence))
        shown = _with_label_facts(shown, repo, labels, repo_labels.get(repo))
        writes.append(replace(shown, warnings=(*shown.warnings, *filter(None, [permanence]))))
        if write.repo:
            here, target = write.repo, f"{write.repo} (its new number)"
        if write.kind is WriteKind.REMOVE_LABEL and not write.target:
            labels = list(outside(labels, write.names))
        if write.kind is WriteKind.ADD_LABELS and not write.target:
            labels += outside(write.names, [*labels, *shown.missing_labels])
    return tuple(writes)


def _with_label_facts(
    shown: WritePreview, repo: str, issue_labels: Sequence[str], existing: Sequence[str] | None
) -> WritePreview:
    kind = shown.step.kind
    if kind not in (WriteKind.TRANSFER, WriteKind.ADD_LABELS, WriteKind.CREATE_ISSUE):
        return shown
    at_stake = issue_labels if kind is WriteKind.TRANSFER else shown.step.names
    if at_stake and existing is None:
        warning = f"The labels of {repo} are not known yet. Any that it lacks will be left out."
        return replace(shown, warnings=(warning,))
    if not (absent := outside(at_stake, existing or ())):
        return shown
    names = ", ".join(absent)
    if kind is WriteKind.TRANSFER:
        warning = f"The transfer drops the labels that {repo} lacks: {names}."
        return replace(shown, warnings=(warning,))
    warning = f"{repo} has no label {names}. Labels are never created, so it is left out."
    return replace(shown, missing_labels=absent, warnings=(warning,))
