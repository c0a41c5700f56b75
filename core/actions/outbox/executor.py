"""Emptying the outbox: which approval goes next, and one executor at a time."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.actions.outbox.plan_runner import PlanRunner, RunContext
from perftriage.core.errors import RateLimitError
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.plan import WriteKind
from perftriage.core.store import outbox

_NAP_SECONDS = 1.0  # so that a plan approved during a pause does not wait for its end
_LONGEST_PAUSE_SECONDS = 30.0
_TURN_SECONDS = 3.0
_CALLED_OFF = (ApprovalState.SKIPPED, ApprovalState.ABANDONED)


class _Pause(NamedTuple):
    since: float
    until: float


class Executor:
    """Runs the approvals in turn. The caller holds the outbox's lock."""

    def __init__(
        self,
        context: RunContext,
        origin: str,
        on_progress: Callable[[], None],
        may_begin: Callable[[str], bool] = lambda key: True,
    ) -> None:
        """`may_begin` says no while a colleague's outbox is writing to the issue."""
        self._may_begin = may_begin
        self._context, self._origin, self._on_progress = context, origin, on_progress
        self._journal = context.journal
        self._login = ""
        self._pauses: dict[int, _Pause] = {}  # by approval's id
        self.handled: set[int] = set()  # approvals' ids

    def drain(self) -> None:
        """Runs until all that is left has failed, waits for a person, or is someone else's."""
        while True:
            try:
                self._sign_in()
                if not self._make_a_pass():
                    return
            except RateLimitError as limit:
                self._context.throttle.obey(limit)

    def has_work(self) -> bool:
        return bool(self._ready())

    def why_held(self, approval: Approval) -> str:
        """Why an approval that is not stuck cannot go on, or ""."""
        if approval.origin != self._origin:
            return f"It was approved for {approval.origin}. Set github.api_url to that, or give up."
        if approval.is_given_up:
            return ""  # whoever gave it up asked for its labels to be put back
        if self._login and approval.login.lower() != self._login.lower():
            return (
                f"{approval.login} approved it, and this token is {self._login}'s. "
                "Use that token, or approve it again."
            )
        ahead = outbox.of_issue(self._journal, approval.key, self._origin)
        if any(other.id < approval.id and not other.state.ended for other in ahead):
            return "It waits for an earlier plan for the same issue."
        if any(not lead.state.ended for lead in self._leads(approval)):
            return f"It waits for the plan of {approval.plan.waits_for}."
        return ""

    def _sign_in(self) -> None:
        if self._login or not any(a.origin == self._origin for a in self._unfinished()):
            return
        self._context.throttle.await_release()
        self._login = self._context.access.github.login()
        # What was unknown may have landed by now. Looking again sends nothing.
        with self._journal.transaction():
            for approval in self._unfinished():
                if approval.state is ApprovalState.UNKNOWN and not self.why_held(approval):
                    resumed = replace(approval, state=ApprovalState.STARTED, note="")
                    outbox.save(self._journal, resumed)

    def _make_a_pass(self) -> bool:
        """Runs each ready approval. False when there is nothing to do, now or after a pause."""
        clock, throttle = self._context.clock, self._context.throttle
        ready = self._ready()
        if not ready:
            return False
        if all(self._is_paused(approval.id) for approval in ready):
            soonest = min(self._pauses[approval.id].until for approval in ready)
            throttle.announce(soonest)
            clock.sleep(min(_NAP_SECONDS, max(soonest - clock.now(), 0)))
            return True
        for approval in ready:
            self._run(approval.id)
            # A plan that is half done does not wait for the whole pass.
            for paused in list(self._pauses):
                self._run(paused)
        return True

    def _is_paused(self, approval_id: int) -> bool:
        """A clock that is set back ends the pause; the plan then asks for a new one."""
        pause = self._pauses.get(approval_id)
        return pause is not None and pause.since <= self._context.clock.now() < pause.until

    def _run(self, approval_id: int) -> None:
        if self._is_paused(approval_id):
            return
        self._pauses.pop(approval_id, None)
        approval = outbox.get(self._journal, approval_id)
        if not approval.state.active or not self._login or self.why_held(approval):
            return
        if approval.untouched and not self._may_begin(approval.key):
            now = self._context.clock.now()
            self._pauses[approval_id] = _Pause(now, now + _TURN_SECONDS)
            return
        self.handled.add(approval_id)
        self._context.throttle.await_release()
        if moment := PlanRunner(self._context, approval, self._lead_objection(approval)).run():
            # No pause is longer, unless the clock has been set back since it was asked for.
            now = self._context.clock.now()
            self._pauses[approval_id] = _Pause(now, min(moment, now + _LONGEST_PAUSE_SECONDS))
        self._on_progress()

    def _unfinished(self) -> list[Approval]:
        return outbox.unfinished(self._journal)

    def _ready(self) -> list[Approval]:
        return [a for a in self._unfinished() if a.state.active and not self.why_held(a)]

    def _leads(self, approval: Approval) -> list[Approval]:
        if not (approval.plan.waits_for and approval.plan.has(WriteKind.CLOSE)):
            return []
        leads = outbox.of_issue(self._journal, approval.plan.waits_for, self._origin)
        # Of two issues that name each other, the first approved goes first.
        return [a for a in leads if a.id < approval.id or a.plan.waits_for != approval.key]

    def _lead_objection(self, approval: Approval) -> str:
        leads = self._leads(approval)
        lead = leads[-1] if leads else None
        if lead and lead.state in _CALLED_OFF and (lead.ended_at or 0) >= approval.approved_at:
            return f"The plan of its lead, {lead.key}, was {lead.state}."
        return ""
