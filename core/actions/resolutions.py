"""The reasons for which a triager closes an issue, and the plan that each makes."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace

from perftriage.core.actions import manual, plans, rules
from perftriage.core.actions.rules.case import triaged
from perftriage.core.errors import InputError
from perftriage.core.markdown import code
from perftriage.core.model.assessment import Assessment, CloseBlocker, TestAssessment
from perftriage.core.model.plan import CloseReason, Plan, Rule, Watch, WatchKind, Write, WriteKind
from perftriage.core.settings import Settings
from perftriage.core.settings.resolutions import BUILT_IN, FIXED, NOISE
from perftriage.core.text import counted

_LEADING_NUMBER = re.compile(r"(?:PR |pull request )?(?:#|(?=[0-9]+$))([0-9]+)\b", re.IGNORECASE)
_NAMES_A_FIX = re.compile(
    r"(fixed (?:[a-z]+ )?)(\S*(?:#|/pull/)[0-9].*|PR #?[0-9].*)", re.IGNORECASE
)


class Resolution(Struct, frozen=True):
    name: str
    title: str
    comment: str
    label: str = ""
    close_reason: str = CloseReason.NOT_PLANNED
    asks: str = ""
    watch: str = WatchKind.NONE  # "" when the reason does not say


OWN_WORDS = Resolution("", "closed by hand", "{note}", asks="Why close it?", watch="")


def offered(settings: Settings) -> dict[str, Resolution]:
    """The built-in resolutions with the settings laid over them, then the user's own."""
    actions = settings.actions
    found: dict[str, Resolution] = {}
    noise = actions.noise_comment.replace("{why}", "{note}")
    for name in {**BUILT_IN, **actions.resolutions}:
        fields = {"title": "", "comment": noise if name == NOISE else ""}
        for layer in filter(None, (BUILT_IN.get(name), actions.resolutions.get(name))):
            fields |= {key: value for key, value in asdict(layer).items() if value is not None}
        fields["title"] = fields["title"].strip() or name.replace("_", " ")
        if any(other.title == fields["title"] for other in found.values()):
            fields["title"] += f" ({name})"  # the list tells them apart by title
        if fields["comment"]:
            found[name] = Resolution(name, **fields)
    return found


def read_typed(settings: Settings, text: str) -> tuple[Resolution, str]:
    """A reason typed in full, such as "Fixed by #12", as a resolution and its note."""
    found = offered(settings)
    for resolution in found.values():
        if (note := _after_opening(resolution, text)) is not None:
            return resolution, note
    if FIXED in found and (fix := _NAMES_A_FIX.fullmatch(text)):
        return replace(found[FIXED], comment=fix[1] + "{note}"), fix[2]
    return OWN_WORDS, text


def check_as_seen(seen: Assessment, now: Assessment, *, in_bulk: bool = False) -> None:
    """Refuse to decide over what the triager was not shown. In bulk, no remark is shown."""
    if now.remarks != seen.remarks or now.verdict.rank < seen.verdict.rank:
        raise InputError(f"{now.label} has just changed. Look at it again.")
    if in_bulk and now.close_blocker in (CloseBlocker.UNREAD, CloseBlocker.PERSON):
        why = now.remarks[0] if now.remarks else "Part of it could not be read."
        raise InputError(f"{now.label} has to be closed by itself. {why}")


def resolve(
    plan: Plan | None, issue: Assessment, settings: Settings, resolution: Resolution, note: str = ""
) -> Plan:
    """Close the issue for this reason. The note is the triager's own, so its links stay links."""
    repeated = _after_opening(resolution, note.strip())
    note = note.strip() if repeated is None else repeated
    if resolution.asks and not note:
        raise InputError(f"{resolution.asks} That needs an answer.")
    if resolution.watch == WatchKind.FIX and (number := _LEADING_NUMBER.match(note)):
        # Without its repository, it would link to another report.
        note = f"{settings.github.code_repo}#{number[1]}{note[number.end() :]}"
    labels = plans.add_labels([resolution.label], issue.labels)
    if resolution.name == NOISE and issue.closable and not note:
        text = rules.closing(issue, settings).steps[0].text  # with the histories' evidence
    else:
        wording = resolution.comment
        wording += "" if "{note}" in wording else "\n\n{note}"  # a note is never dropped
        text = manual.typed_text(wording.format(note=note, tests=_named(_open_tests(issue))))
    writes = (
        plans.comment(text),
        *triaged(issue, settings),
        *labels,
        plans.close(CloseReason(resolution.close_reason)),
    )
    title = resolution.title[:1].upper() + resolution.title[1:]
    reason = f"{title}: {note}" if note else f"{title}."
    closing = manual.close_by_hand(plan and without_close(plan, settings), issue, reason, writes)
    return replace(closing, watch=_watch(issue, resolution))


def without_close(plan: Plan, settings: Settings) -> Plan:
    """Drop the close, with its comment and labels. What else a triager staged stays."""
    if not any(write.close_reason and not write.duplicate_of for write in plan.steps):
        return plan
    explanation, untriaged = plans.closing_comment(plan), settings.actions.untriaged_label.lower()
    labels = {(resolution.label,) for resolution in offered(settings).values()}

    def belongs_to_close(write: Write) -> bool:
        if write.kind is WriteKind.REMOVE_LABEL:
            return write.names[0].lower() == untriaged
        if write.kind is WriteKind.ADD_LABELS:
            return write.names in labels
        return write.kind is WriteKind.CLOSE or write is explanation

    kept = tuple(write for write in plan.steps if not belongs_to_close(write))
    reason = "Staged by hand."
    return replace(
        plan, steps=kept, rule=Rule.BY_HAND, reason=reason, override_reason="", watch=None
    )


def noise_by_eye(plan: Plan | None, issue: Assessment, settings: Settings, by: str) -> Plan:
    """Close the issue as noise, on the word of the triager who looked at its chart."""
    noise = offered(settings)[NOISE]
    how = "" if issue.closable else _how_judged(issue)
    reason = f"Noise, judged by eye by {by}."
    closing = resolve(plan, issue, settings, replace(noise, asks=""), how)
    return replace(closing, rule=Rule.BY_EYE, reason=reason, override_reason=reason)


def _how_judged(issue: Assessment) -> str:
    """The comment must not cite a history that the triager could not see."""
    tests = _open_tests(issue)
    if tests and all(test.judgement.has_chance for test in tests):
        return f"Judged by eye, from the history of {_named(tests)}."
    return "Judged by a triager, without a full history."


def _after_opening(resolution: Resolution, text: str) -> str | None:
    """What follows the resolution's own wording, if the text starts with that."""
    opening = resolution.comment.removesuffix("{note}")
    if opening.strip() and f"{text} ".lower().startswith(opening.lower()):
        return text[len(opening) :].strip()
    return None


def _watch(issue: Assessment, resolution: Resolution) -> Watch | None:
    later_points = max((test.judgement.later_points for test in issue.tests), default=0)
    return Watch(WatchKind(resolution.watch), later_points) if resolution.watch else None


def _open_tests(issue: Assessment) -> Sequence[TestAssessment]:
    return [test for test in issue.tests if not test.verdict.closable] or issue.tests


def _named(tests: Sequence[TestAssessment]) -> str:
    return code(tests[0].filed.id) if len(tests) == 1 else counted(len(tests), "test")
