"""Actions that a person stages, and changes to a plan.

Each action takes the plan staged so far, or None, and returns it with the action merged in.
What cannot be done is an InputError that says why.
"""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from perftriage.core.actions import egorbot, plans, rules
from perftriage.core.actions.comments import CommentWriter
from perftriage.core.actions.comments.parts import mentions
from perftriage.core.actions.culprits import handles, is_team
from perftriage.core.actions.plans import plan_for, same_repo
from perftriage.core.actions.rules.case import triaged
from perftriage.core.errors import InputError
from perftriage.core.markdown import HIDDEN, code, fit, paragraphs, prose
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.explanation import BY_A_MODEL, Explanation
from perftriage.core.model.filing import short_sha
from perftriage.core.model.issue import APP_LOGIN, IssueRef
from perftriage.core.model.plan import CloseReason, Plan, Rule, Write, WriteKind
from perftriage.core.privacy import about_issue
from perftriage.core.settings import Settings
from perftriage.core.text import printable

_DETAILS = re.compile(r"\n(?=```|<details)")  # a command or a fold, which follow the findings
# Labels are added after a transfer, which would drop them, and a close comes last.
_ORDER = (
    WriteKind.CREATE_ISSUE,
    WriteKind.REOPEN,
    WriteKind.DELETE_COMMENT,
    WriteKind.UNASSIGN,
    WriteKind.REMOVE_LABEL,
    WriteKind.TRANSFER,
    WriteKind.ADD_LABELS,
    WriteKind.COMMENT,
    WriteKind.ASSIGN,
    WriteKind.CLOSE,
)


def close_as_noise(plan: Plan | None, assessment: Assessment, settings: Settings) -> Plan:
    """Close what is closable. Anything else takes a resolution."""
    if not assessment.closable:
        said = f" {assessment.remarks[0]}" if assessment.remarks else ""
        raise InputError(f"{assessment.label} is not closable.{said} Give a reason to close it.")
    if plan and any(write.close_reason is CloseReason.NOT_PLANNED for write in plan.steps):
        return plan
    _check_can_close(plan, assessment)
    closing = rules.closing(assessment, settings)
    if plan is None or not plan.steps:
        _check_writable(assessment)
        return closing
    merged = _merged(plan, assessment, closing.reason, closing.steps)
    return replace(_as_seen(merged, assessment), rule=closing.rule, reason=closing.reason)


def close_by_hand(
    plan: Plan | None, assessment: Assessment, reason: str, writes: Iterable[Write]
) -> Plan:
    """Add writes that close the issue on the triager's word, whatever its verdict."""
    _check_can_close(plan, assessment)
    merged = _as_seen(_merged(plan, assessment, reason, writes), assessment)
    return replace(
        merged, rule=Rule.BY_HAND, reason=reason, override_reason=reason, verdict=assessment.verdict
    )


def duplicate(plan: Plan | None, assessment: Assessment, settings: Settings, of: IssueRef) -> Plan:
    """Close as a duplicate. Naming the original is reason enough, closable or not.

    The original gets no comment: GitHub shows the mention in its timeline.
    """
    if assessment.ref and str(of).lower() == str(assessment.ref).lower():
        raise InputError("An issue cannot be a duplicate of itself. Name another one.")
    _check_can_close(plan, assessment)
    wording = CommentWriter(assessment, settings)
    writes = (
        plans.comment(wording.duplicate(of, ())),
        *triaged(assessment, settings),
        plans.close(CloseReason.DUPLICATE, of),
    )
    reason = f"A duplicate of {of}."
    return replace(
        _as_seen(_merged(plan, assessment, reason, writes), assessment),
        rule=Rule.BY_HAND,
        override_reason="" if assessment.closable else reason,
        waits_for=str(of),
    )


def label(
    plan: Plan | None, assessment: Assessment, add: Sequence[str] = (), remove: Sequence[str] = ()
) -> Plan:
    """Add and remove labels. The latest word on a label stands."""
    base = _merged(plan, assessment, "Labelled by hand.", ())
    touched = {name.lower() for name in (*add, *remove)}
    kept: list[Write] = []
    adding: list[str] = []
    for write in base.steps:
        if write.kind is WriteKind.ADD_LABELS:
            adding += (name for name in write.names if name.lower() not in touched)
        elif write.kind is not WriteKind.REMOVE_LABEL or write.names[0].lower() not in touched:
            kept.append(write)
    present = () if base.has(WriteKind.TRANSFER) else assessment.labels
    writes = plans.remove_labels(assessment, *remove) + plans.add_labels([*adding, *add], present)
    return replace(base, steps=_inserted(kept, writes))


def ping(
    plan: Plan | None,
    assessment: Assessment,
    settings: Settings,
    people: Sequence[str],
    text: str = "",
) -> Plan:
    """Mention them all, and assign those who are not teams."""
    names = _people(people)
    said = (
        f"{mentions(names)} {text}"
        if text.strip()
        else CommentWriter(assessment, settings).ping(names)
    )
    make_comment = plans.typed_comment if text.strip() else plans.comment
    writes = (make_comment(typed_text(said)), *plans.assign(assessment, names))
    return _merged(plan, assessment, "A ping by hand.", writes)


def claim(
    plan: Plan | None, assessment: Assessment, login: str, *, take_over: bool = False
) -> Plan:
    """Assign the issue to the triager. A colleague's claim yields only to `take_over`."""
    if login == APP_LOGIN:
        raise InputError("An app's token cannot be assigned. Sign in as a person to claim.")
    if not assessment.is_open:
        raise InputError(f"{assessment.label} is closed.")
    if assessment.own_assignee:
        raise InputError(f"{assessment.label} is yours already.")
    if plan and plan.has(WriteKind.TRANSFER):
        raise InputError(f"The staged plan transfers {assessment.label}, so it needs no claim.")
    writes = [Write(WriteKind.ASSIGN, names=(login,))]
    if colleague := assessment.claimant:
        if not take_over:
            raise InputError(f"{colleague} has claimed {assessment.label}.")
        writes.insert(0, Write(WriteKind.UNASSIGN, names=(colleague,)))
    return _merged(plan, assessment, "Claimed.", writes)


def release(plan: Plan | None, assessment: Assessment) -> Plan:
    """Give up the triager's claim."""
    if not assessment.own_assignee:
        raise InputError(f"{assessment.label} is not yours.")
    unassign = Write(WriteKind.UNASSIGN, names=(assessment.own_assignee,))
    return _merged(plan, assessment, "Released.", [unassign])


def only_claims(plan: Plan) -> bool:
    """Whether it is a claim and no more, which leaves the issue undecided."""
    return [write.kind for write in plan.steps] == [WriteKind.ASSIGN]


def after_claim(claim: Plan, proposal: Plan) -> Plan:
    """The proposal, with the staged claim unless the issue is to leave the queue."""
    if proposal.has(WriteKind.TRANSFER) or proposal.has(WriteKind.CLOSE):
        return proposal
    return replace(proposal, steps=(*claim.steps, *proposal.steps))


def comment(plan: Plan | None, assessment: Assessment, text: str) -> Plan:
    return _merged(plan, assessment, "A comment by hand.", [plans.typed_comment(typed_text(text))])


def post_analysis(plan: Plan | None, assessment: Assessment, markdown: str) -> Plan:
    write = replace(plans.comment(typed_text(markdown)), quotes_model=bool(assessment.explanations))
    return _merged(plan, assessment, "Post the analysis.", [write])


def quote_explanations(plan: Plan, assessment: Assessment, settings: Settings) -> Plan:
    """Adds those of the plan's culprits to its hand-over comment, or else the newest."""
    if not assessment.explanations:
        raise InputError(f"No agent has explained {assessment.label}. `perftriage mcp` lets one.")
    own = (s for s in plan.steps if s.kind is WriteKind.COMMENT and not s.target)
    comments = sorted((s for s in own if plan.hands_over), key=lambda s: not s.marked_culprits)
    if not comments:
        raise InputError(f"{assessment.label} has no hand-over comment to put it in.")
    if (write := comments[0]).quotes_model:
        raise InputError("The comment has an explanation already. Unstage it to start again.")
    fitting = [one for one in assessment.explanations if one.suspect in plan.culprits]
    quotes = [_quoted(one, assessment, settings) for one in fitting or assessment.explanations[:1]]
    findings, *details = _DETAILS.split(write.text, maxsplit=1)
    text = fit(paragraphs(findings.rstrip(), *quotes, *details))
    return _with_writes(plan, plan.steps.index(write), replace(write, text=text, quotes_model=True))


def _quoted(explanation: Explanation, assessment: Assessment, settings: Settings) -> str:
    caution = assessment.caution_about(explanation)
    about = f", about {code(short_sha(explanation.suspect))}" * (not caution)
    heading = f"**{BY_A_MODEL}**{about}. It may be wrong. {caution}".rstrip()
    text = about_issue(explanation.text, settings, assessment)
    return "\n>\n".join(f"> {line}" for line in (heading, *map(prose, text.split("\n\n"))))


def transfer(plan: Plan | None, assessment: Assessment, repo: str) -> Plan:
    owner, _, name = repo.partition("/")
    if same_repo(repo, assessment.repo):
        raise InputError(f"{assessment.label} is in {repo} already.")
    if not name or assessment.repo and not same_repo(owner, assessment.repo.partition("/")[0]):
        raise InputError(f"GitHub transfers only to an OWNER/NAME of the same owner, not {repo!r}.")
    if not assessment.is_open and not (plan and plan.has(WriteKind.REOPEN)):
        raise InputError(f"{assessment.label} is closed. Reopen it before a transfer.")
    if plan and plan.has(WriteKind.CLOSE):
        raise InputError("The staged plan closes this issue. Unstage it before a transfer.")
    if plan:
        plan = replace(plan, steps=tuple(s for s in plan.steps if s.kind is not WriteKind.TRANSFER))
    return _merged(plan, assessment, "Transferred by hand.", [Write(WriteKind.TRANSFER, repo=repo)])


def ask_egorbot(
    plan: Plan | None, assessment: Assessment, settings: Settings, test: TestAssessment
) -> Plan:
    if not (listens := settings.actions.bot_repo):
        raise InputError("No repository has EgorBot. Set [actions] bot_repo in config.toml.")
    text = egorbot.request(test)
    moves = (s.repo for s in (plan.steps if plan else ()) if s.kind is WriteKind.TRANSFER)
    if not same_repo(next(moves, assessment.repo), listens):
        raise InputError(f"EgorBot listens only in {listens}. Stage a transfer there first.")
    return _merged(plan, assessment, "Ask EgorBot to measure it.", [plans.comment(text)])


def drop_step(plan: Plan, index: int) -> Plan:
    plan = _with_writes(plan, index)
    if plan.has(WriteKind.CLOSE):
        return plan
    return replace(plan, override_reason="", waits_for="", watch=None)


def replace_text(plan: Plan, index: int, text: str) -> Plan:
    write = plan.steps[index]
    if not write.text:
        raise InputError("This write has no text. Choose a comment.")
    keeps_request = egorbot.is_request(write.text) and egorbot.is_request(text)
    edited = fit(printable(text).strip()) if keeps_request else typed_text(text)
    if write.quotes_model and BY_A_MODEL not in HIDDEN.sub("", edited):
        edited = fit(paragraphs(f"*{BY_A_MODEL} in part, and edited by a person.*", edited))
    typed = write.kind is WriteKind.COMMENT
    return _with_writes(plan, index, replace(write, text=edited, typed=typed))


def replace_names(plan: Plan, index: int, names: Sequence[str]) -> Plan:
    """Changes a write's labels or people. With none left, the write goes."""
    write = plan.steps[index]
    chosen = tuple(dict.fromkeys(filter(None, map(str.strip, names))))
    if write.kind is WriteKind.CREATE_ISSUE:
        return _with_writes(plan, index, replace(write, names=chosen))
    if not write.names:
        raise InputError("This write names no labels or people. Choose one that does.")
    if write.kind is WriteKind.REMOVE_LABEL:
        return _with_writes(plan, index, *(replace(write, names=(name,)) for name in chosen))
    if chosen and write.kind in (WriteKind.ASSIGN, WriteKind.UNASSIGN):
        chosen = _people(chosen)
        if team := next(filter(is_team, chosen), None):
            raise InputError(f"{team} is a team and cannot be assigned. Ping it instead.")
    if not chosen:
        return drop_step(plan, index)
    return _with_writes(plan, index, replace(write, names=chosen))


def _with_writes(plan: Plan, index: int, *new: Write) -> Plan:
    return replace(plan, steps=plan.steps[:index] + new + plan.steps[index + 1 :])


def _merged(
    plan: Plan | None, assessment: Assessment, reason: str, writes: Iterable[Write]
) -> Plan:
    _check_writable(assessment)
    if plan is None or not plan.steps:
        plan = plan_for(assessment, Rule.BY_HAND, reason)
    return replace(plan, steps=_inserted(plan.steps, writes))


def _as_seen(plan: Plan, assessment: Assessment) -> Plan:
    """A close that joins an older plan answers the thread as it is now."""
    return replace(
        plan,
        last_comment_id=assessment.last_comment_id,
        version=assessment.version,
        remarks=assessment.remarks,
    )


def _inserted(existing: Sequence[Write], writes: Iterable[Write]) -> tuple[Write, ...]:
    """Inserts the writes by `_ORDER` among the existing, and as given among themselves."""
    result, first = list(existing), 0
    for write in writes:
        if write not in result:
            later = _ORDER[_ORDER.index(write.kind) + 1 :]
            indices = (i for i in range(first, len(result)) if result[i].kind in later)
            index = next(indices, len(result))
            result.insert(index, write)
            first = index + 1
    return tuple(result)


def _check_writable(assessment: Assessment) -> None:
    if assessment.ref is None:
        raise InputError(f"This {assessment.source} is not on GitHub, so nothing can be written.")
    if assessment.locked:
        raise InputError(f"{assessment.label} is locked. Unlock it on GitHub, then sync.")


def _check_can_close(plan: Plan | None, assessment: Assessment) -> None:
    if not assessment.is_open:
        raise InputError(f"{assessment.label} is closed already.")
    if plan and (plan.has(WriteKind.TRANSFER) or plan.has(WriteKind.CLOSE)):
        does = "closes" if plan.has(WriteKind.CLOSE) else "transfers"
        raise InputError(f"The staged plan {does} this issue. Unstage it first.")


def _people(people: Sequence[str]) -> tuple[str, ...]:
    if bad := next((name for name in people if not handles([name])), None):
        raise InputError(f"{bad!r} is not a login or an org/team. Check its spelling.")
    if not (names := handles(people)):
        raise InputError("There is nobody to ping. Name a person or a team.")
    return names


def typed_text(text: str) -> str:
    """A triager's own words, ready to post. Links and mentions stay as they are."""
    if not text.strip():
        raise InputError("The comment is empty. Write something, or drop the write.")
    return fit(egorbot.disarm(printable(text).strip()))
