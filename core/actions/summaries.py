"""Plans and steps in a few words."""

import re

from perftriage.core.actions import egorbot
from perftriage.core.markdown import clip
from perftriage.core.model.plan import Plan, Rule, Write, WriteKind
from perftriage.core.text import one_line

_SUMMARY_WIDTH = 16
_EXCERPT_WIDTH = 60
_MENTION = re.compile(r"(?<![\w`/])@[A-Za-z0-9]")
_LINK = re.compile(r"\[([^\]]*)\]\(\S*\)")
# In the order of a summary. Where there is one of these, labels and comments go without saying.
_MAIN_WORDS = ("file", "reopen", "link", "transfer", "ping", "close", "EgorBot")


def describe(step: Write, *, excerpt: bool = True) -> str:
    target = f" on {step.target}" if step.target else ""
    return one_line(_action(step) + target + (_excerpt(step) if excerpt else ""))


def summarise(plan: Plan) -> str:
    """For a row of the queue."""
    words = list(dict.fromkeys(map(_word, plan.steps)))
    if plan.rule is Rule.NEEDS_MEASUREMENT:
        job = plan.measurement.kind if plan.measurement else "measure"
        return f"link, {job}" if words else job
    if plan.rule is Rule.KNOWN_REGRESSION and "link" in words and len(words) > 1:
        words.remove("link")
    chosen = [word for word in _MAIN_WORDS if word in words] or words
    while len(", ".join(chosen)) > _SUMMARY_WIDTH:
        chosen.remove(next((w for w in ("link", "EgorBot", "ping") if w in chosen), chosen[-1]))
    return ", ".join(chosen) or "wait"


def _word(step: Write) -> str:
    if step.kind is WriteKind.COMMENT:
        if egorbot.is_request(step.text):
            return "EgorBot"
        return "link" if step.target else "ping" if _MENTION.search(step.text) else "comment"
    return {
        WriteKind.CREATE_ISSUE: "file",
        WriteKind.ADD_LABELS: "label",
        WriteKind.REMOVE_LABEL: "label",
        WriteKind.DELETE_COMMENT: "delete",
    }.get(step.kind, step.kind.value)


def _action(step: Write) -> str:
    names = ", ".join(step.names)
    if step.duplicate_of:
        return f"close as a duplicate of {step.duplicate_of}"
    if step.close_reason:
        return f"close as {step.close_reason.replace('_', ' ')}"
    return {
        WriteKind.DELETE_COMMENT: "delete our comment",
        WriteKind.ADD_LABELS: f"add the label{'s' * (len(step.names) > 1)} {names}",
        WriteKind.REMOVE_LABEL: f"remove the label {names}",
        WriteKind.TRANSFER: f"transfer to {step.repo}",
        WriteKind.CREATE_ISSUE: f"file in {step.repo}" + (f" with {names}" if names else ""),
    }.get(step.kind, f"{step.kind} {names}".strip())


def _excerpt(step: Write) -> str:
    opening = _LINK.sub(r"\1", step.title or step.text.partition("\n")[0][:1000])
    return f": {clip(opening.replace('`', '').lstrip('# '), _EXCERPT_WIDTH)}" if opening else ""
