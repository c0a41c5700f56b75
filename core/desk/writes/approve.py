"""Showing exactly what plans would write, and putting them in the outbox. Nothing is sent."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from perftriage.core.actions.outbox.blame_preview import BlamePreview, preview_blame
from perftriage.core.actions.outbox.markers import marked_body
from perftriage.core.actions.outbox.preconditions import (
    missing_right,
    overtaken,
    repos_needing_rights,
)
from perftriage.core.actions.outbox.preview import (
    WritePreview,
    repos_with_labels_at_stake,
    writes_of,
)
from perftriage.core.actions.outbox.rate_limit import WriteLimits, held_until
from perftriage.core.actions.outbox.reverse import latest_undoable
from perftriage.core.actions.rules import why_not_closable_by
from perftriage.core.clock import MINUTE, format_time
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.resolve import fetch_login
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.errors import AuthError, InputError, PerftriageError, ServiceError
from perftriage.core.github.errors import ReadOnlyError
from perftriage.core.markdown import LONGEST_BODY
from perftriage.core.model.approval import (
    Approval,
    ApprovalState,
    Permissions,
    WriteProgress,
)
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import short_sha
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.plan import Plan, Rule, WriteKind
from perftriage.core.store import notes, outbox
from perftriage.core.store.facts import STAGED

_LABELS_FRESH_FOR = 10 * MINUTE


class NotQueued(Struct, frozen=True):
    """Why approving adds nothing to the outbox."""

    plan: Plan
    text: str
    is_repeat: bool = False  # it is there already or was applied; otherwise it is refused


class PlanPreview(Struct, frozen=True):
    plan: Plan
    writes: tuple[WritePreview, ...]
    not_queued: NotQueued | None = None
    blame: BlamePreview | None = None

    @property
    def refusal(self) -> str:
        return self.not_queued.text if self.not_queued and not self.not_queued.is_repeat else ""

    @property
    def already(self) -> str:
        return self.not_queued.text if self.not_queued and self.not_queued.is_repeat else ""

    @property
    def approvable(self) -> bool:
        return self.not_queued is None


class Preview(Struct, frozen=True):
    plans: tuple[PlanPreview, ...]
    write_count: int  # of the approvable plans
    seconds: float  # the least that the rate limits allow, with what is in the outbox already


class ApprovalReceipt(Struct, frozen=True):
    approved: tuple[Approval, ...] = ()
    already: tuple[NotQueued, ...] = ()  # unstaged too, but not queued a second time
    refused: tuple[NotQueued, ...] = ()  # these stay staged


def repo_labels(desk: Desk, repo: str, *, online: bool = True) -> list[str] | None:
    """A repository's labels, or the last that were seen. None when they have never been read."""
    name, now = _note_name(desk, repo), desk.clock.now()
    kept = notes.LABELS.get(desk.cache, name)
    if online and not (kept and 0 <= now - kept[0] < _LABELS_FRESH_FOR):
        with suppress(ServiceError):
            kept = (now, desk.github.labels(repo))
            notes.LABELS.put(desk.cache, name, kept)
    return kept[1] if kept else None


def preview(desk: Desk, plans: Sequence[Plan], *, online: bool = True) -> Preview:
    """Shows what the plans would write. Unless `online`, it reads no labels and seeks no token."""
    barred = _why_barred(desk, plans, online=online)
    repos = {repo for plan in plans for repo in repos_with_labels_at_stake(plan)}
    found = {repo: repo_labels(desk, repo, online=online) for repo in sorted(repos)}
    labels = {repo: names for repo, names in found.items() if names is not None}
    rights = _known_rights(desk, plans)
    previews = []
    for plan in plans:
        assessment = assessment_of(desk, plan.key)
        held = _vet(desk, plan, assessment, None, barred or missing_right(plan, rights))
        writes = writes_of(plan, assessment.labels if assessment else (), labels)
        blame = preview_blame(plan, assessment) if assessment else None
        previews.append(PlanPreview(plan, writes, held, blame))
    sizes = [len(one.writes) for one in previews if one.approvable]
    return Preview(tuple(previews), sum(sizes), _seconds_to_send(desk, sizes))


def fetch_access(desk: Desk, plans: Sequence[Plan]) -> None:
    """Ask GitHub who we are and what we may do, and keep the answers for `approve`.

    Offline, the last answers serve. The executor checks them against the token that it gets.
    """
    if desk.read_only:
        raise ReadOnlyError
    try:
        fetch_login(desk)
    except ServiceError as error:
        if isinstance(error, AuthError) or not audit.known_login(desk):
            raise
        return
    for repo in _repos_needing_rights(plans):
        with suppress(ServiceError):
            rights = (desk.github.permissions(repo),)
            notes.RIGHTS.put(desk.cache, _note_name(desk, repo), rights)


def knows_access(desk: Desk, plans: Sequence[Plan]) -> bool:
    """Whether `fetch_access` has stored all that approving these plans needs."""
    known = _known_rights(desk, plans)
    return bool(audit.known_login(desk)) and len(known) == len(_repos_needing_rights(plans))


def approve(desk: Desk, plans: Sequence[Plan], *, online: bool = True) -> ApprovalReceipt:
    """The plans leave STAGED and enter the outbox as one change.

    With `online` false it returns at once, and rests on an earlier `fetch_access`.
    """
    try:
        if plans and (online or desk.read_only):
            fetch_access(desk, plans)
        if not (login := audit.known_login(desk)):
            raise InputError("GitHub has not said whose token this is yet. Try again.")
    except PerftriageError as error:
        return ApprovalReceipt(refused=tuple(NotQueued(plan, str(error)) for plan in plans))
    rights = _known_rights(desk, plans)
    assessments = [assessment_of(desk, plan.key) for plan in plans]
    approved, repeated, refused = [], [], []
    with desk.journal.transaction():
        for plan, assessment in zip(plans, assessments, strict=True):
            held = _vet(desk, plan, assessment, login, missing_right(plan, rights))
            if held is None:
                approved.append(_enqueue(desk, plan, assessment, login))
            elif held.is_repeat:
                repeated.append(held)
            else:
                refused.append(held)
                continue
            # Another console may have staged something else since this plan was shown.
            if STAGED.get(desk.journal, plan.key) == plan:
                STAGED.drop(desk.journal, plan.key)
    return ApprovalReceipt(tuple(approved), tuple(repeated), tuple(refused))


def withdraw(desk: Desk, key: str) -> Plan | None:
    """Take back the issue's latest approval, if nothing of it has been sent."""
    with desk.journal.transaction():
        for approval in outbox.unfinished_of_issue(desk.journal, key)[-1:]:
            if approval.untouched:
                note = f"Withdrawn by {desk.user}."
                outbox.save(desk.journal, approval.called_off(note, desk.clock.now()))
                return approval.plan
    return None


def _why_barred(desk: Desk, plans: Sequence[Plan], *, online: bool) -> str:
    try:
        if online or desk.read_only:
            fetch_access(desk, plans)
    except (AuthError, ReadOnlyError) as error:
        return str(error)
    except ServiceError:
        pass  # the plans can be read offline; approving them will say what is missing
    return ""


def _note_name(desk: Desk, repo: str) -> str:
    return f"{audit.origin(desk)} {repo.lower()}"


def _repos_needing_rights(plans: Sequence[Plan]) -> list[str]:
    return sorted({repo for plan in plans for repo in repos_needing_rights(plan)})


def _known_rights(desk: Desk, plans: Sequence[Plan]) -> dict[str, Permissions | None]:
    kept = {
        repo: notes.RIGHTS.get(desk.cache, _note_name(desk, repo))
        for repo in _repos_needing_rights(plans)
    }
    return {repo: rights[0] for repo, rights in kept.items() if rights is not None}


def _seconds_to_send(desk: Desk, sizes: Sequence[int]) -> float:
    now, settings = desk.clock.now(), desk.settings.github
    queued = [a.steps_left for a in audit.unfinished(desk) if a.state.active]
    start = max(now, held_until(desk.journal, now))
    pace = WriteLimits(settings.writes_per_minute, settings.writes_per_hour)
    return pace.finish(outbox.recent_writes(desk.journal, now), start, [*queued, *sizes]) - now


def _vet(
    desk: Desk, plan: Plan, assessment: Assessment | None, login: str | None, no_access: str
) -> NotQueued | None:
    """Why the plan cannot enter the outbox, or None. `no_access` is the last reason given."""
    earlier = audit.entries_of(desk, plan.key)
    for other in earlier:
        if other.state is ApprovalState.UNKNOWN:
            doubt = "A write of its last plan is in doubt. Decide that with `perftriage apply`."
            return NotQueued(plan, doubt)
        if _is_replaced(other, plan, login) and (names := other.labels_left_off):
            off = f"Its last plan left the label {', '.join(names)} off. Retry or give up that one."
            return NotQueued(plan, off)
        if other.state.active and not other.ending and login in (None, other.login):
            if other.plan.steps == plan.steps or not plan.steps:
                return NotQueued(plan, "It is in the outbox already.", is_repeat=True)
            if other.plan.rule is plan.rule and plan.rule is not Rule.BY_HAND:
                return NotQueued(
                    plan,
                    f'Its plan "{plan.rule.traits.title}" is in the outbox. Undo that one first.',
                )
    if done := _executed_before(desk, plan, assessment, earlier):
        when = format_time(done.ended_at or 0)
        said = f'The plan "{done.plan.rule.traits.title}" was executed on {when}.'
        return NotQueued(plan, said, is_repeat=True)
    refusal = _flaw(plan) or _against(plan, assessment) or no_access
    return NotQueued(plan, refusal) if refusal else None


def _is_retried(other: Approval, plan: Plan, login: str | None) -> bool:
    same = other.plan == plan and login in (None, other.login)
    return same and other.state is ApprovalState.FAILED and not other.ending


def _is_replaced(other: Approval, plan: Plan, login: str | None) -> bool:
    if other.state is ApprovalState.FAILED:
        return not _is_retried(other, plan, login)
    return other.state.active and login not in (None, other.login)


def _executed_before(
    desk: Desk, plan: Plan, assessment: Assessment | None, earlier: list[Approval]
) -> Approval | None:
    moved_here = plan.issue and plan.issue.repo != desk.settings.github.issues
    if moved_here and (former := audit.former_key(desk, plan.issue)):
        earlier = audit.entries_of(desk, former) + earlier
    undone = {a.undoes for a in earlier if a.state is ApprovalState.DONE}
    done = [a for a in earlier if a.state is ApprovalState.DONE and a.id not in undone]
    # What a correction has taken back may be said again.
    done = done[max((at for at, one in enumerate(done) if one.plan.withdraws), default=0) :]
    if not done or plan.rule.traits.may_repeat:
        return None  # the executor skips what is so already
    if assessment and any(map(assessment.has_taken_back, plan.culprits)):
        return None  # a colleague's correction is not among our approvals
    if assessment and not assessment.is_open:
        return next((a for a in reversed(done) if _ends_its_stay(a.plan)), None)
    if not plan.steps:  # an issue that was handed over proposes nothing more
        return next((a for a in reversed(done) if a.plan.hands_over or a.plan.withdraws), None)
    if _ends_its_stay(plan):
        return None  # it is open and still here, so this has not been done, or was reversed
    # A proposal's wording follows the data, so other words are not a new plan unless a person's.
    edited = STAGED.get(desk.journal, plan.key) == plan
    for approval in done:
        same_case = (approval.plan.rule, approval.plan.culprits) == (plan.rule, plan.culprits)
        same_writes = set(plan.steps) <= set(approval.plan.steps)
        if same_case and (same_writes or not edited):
            return approval
    return done[-1] if plan.issue is None else None  # a draft that has been filed


def _ends_its_stay(plan: Plan) -> bool:
    return plan.has(WriteKind.CLOSE) or plan.has(WriteKind.TRANSFER)


def _flaw(plan: Plan) -> str:
    is_file = IssueSource.of_key(plan.key) is IssueSource.FILE
    if is_file or (plan.issue is None and plan.steps and not _files(plan)):
        return "A saved file or a draft is not on GitHub. Name the issue by its number."
    if not plan.steps:
        return f"There is nothing to write. {plan.reason}"
    for write in plan.steps:
        if write.kind is WriteKind.COMMENT and not write.text.strip():
            return "A comment is empty. Write something, or drop the write."
        if len(marked_body(plan, write)) > LONGEST_BODY:
            return f"A text is over GitHub's limit of {LONGEST_BODY:,} characters. Shorten it."
    return ""


def _files(plan: Plan) -> bool:
    return plan.steps[0].kind is WriteKind.CREATE_ISSUE


def _against(plan: Plan, assessment: Assessment | None) -> str:
    if assessment and assessment.locked:
        return "It is locked. Unlock it on GitHub, then sync."
    if plan.is_undo:
        return ""
    if assessment and (sha := next(filter(assessment.has_ruled_out, plan.culprits), None)):
        return f"{short_sha(sha)} has been ruled out since it was staged. Unstage the plan."
    needs_open = _ends_its_stay(plan) and not plan.has(WriteKind.REOPEN)
    if assessment and not assessment.is_open and needs_open:
        return "It has been closed or moved. Unstage the plan."
    if assessment and (news := overtaken(plan, assessment)):
        return f"{news} That is new since it was staged. Unstage it, and look again."
    if not plan.has(WriteKind.CLOSE) or plan.rule.traits.closes_on_own_grounds:
        return ""
    why = why_not_closable_by(plan, assessment) if assessment else "it has not been assessed"
    if why and not plan.override_reason.strip():
        return f"It is not closable: {why}. Closing it needs an override with a reason."
    return ""


def _enqueue(desk: Desk, plan: Plan, assessment: Assessment | None, login: str) -> Approval:
    earlier = audit.entries_of(desk, plan.key)
    for other in earlier:
        if _is_retried(other, plan, login):
            return outbox.save(desk.journal, other.retried())
        if _is_replaced(other, plan, login):
            outbox.save(desk.journal, other.called_off("Replaced.", desk.clock.now()))
    undone = latest_undoable(earlier) if plan.is_undo else None
    approval = Approval(
        id=0,
        plan=plan,
        origin=audit.origin(desk),
        login=login,
        by=desk.user,
        approved_at=desk.clock.now(),
        progress=(WriteProgress(),) * len(plan.steps),
        was_open=assessment.is_open if assessment else not plan.has(WriteKind.REOPEN),
        undoes=undone.id if undone else None,
    )
    return outbox.add(desk.journal, approval)
