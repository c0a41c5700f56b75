"""Taking one approval as far as it can go now.

Every step reads before it writes, and is recorded as sent before its request leaves. So whenever
a run dies, the next one knows which step is in doubt, and looks for it before anything else.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.actions.outbox.effects import EFFECTS, Access, Effect
from perftriage.core.actions.outbox.scene import interference, read_other_thread, read_thread
from perftriage.core.actions.outbox.throttle import Throttle
from perftriage.core.clock import Clock
from perftriage.core.errors import NotFoundError, ServiceError
from perftriage.core.github.errors import RefusedError, TimedOutError, UnclearError
from perftriage.core.model.approval import Approval, ApprovalState, Progress, StepState
from perftriage.core.model.issue import Issue
from perftriage.core.model.plan import Plan, Step, StepKind
from perftriage.core.store import outbox
from perftriage.core.store.journal import Journal
from perftriage.core.text import counted

SETTLE_SECONDS = 20.0  # twice the time after which GitHub stops a request
_MOST_ATTEMPTS = 3
_NO_ISSUE_YET = Issue("", "", "")


class Workplace(NamedTuple):
    journal: Journal
    clock: Clock
    access: Access
    throttle: Throttle
    recheck: Callable[[Plan], str]  # why the newest assessment is against the plan, or ""
    observe: Callable[[Approval, Issue], None]  # is told how a plan left its issue


class _Stop(Exception):
    def __init__(self, state: ApprovalState, note: str) -> None:
        super().__init__(note)
        self.state = state


class _Withdrawn(Exception):
    pass


class Errand:
    def __init__(self, place: Workplace, approval: Approval, objection: str) -> None:
        """An `objection` skips the plan, once any step in doubt has been looked for."""
        self._place = place
        self._objection = objection
        self._github = place.access.github
        self._approval = approval
        self._rechecked = False
        self._refusal = ""  # of the current step's last write
        self._trouble = ""  # why the last write of this run had no clear outcome
        self._look_again_at: float | None = None

    def run(self) -> float | None:
        """When to come back, if a write may yet land. Raises what would stop every errand."""
        try:
            self._run_to_an_end()
        except _Withdrawn:
            return None
        return self._look_again_at

    def _run_to_an_end(self) -> None:
        try:
            while (position := self._approval.position) is not None:
                self._advance(position)
                if self._look_again_at:
                    return
            self._end(ApprovalState.DONE, "")
        except _Stop as stop:
            made = sum(progress.state is StepState.DONE for progress in self._approval.progress)
            partly = made and stop.state is ApprovalState.SKIPPED
            left = f" {counted(made, 'write')} had been made; see `undo`." if partly else ""
            self._end(stop.state, f"{stop}{left}")
        except (RefusedError, NotFoundError, UnclearError) as error:
            self._end(ApprovalState.FAILED, str(error))

    def _advance(self, position: int) -> None:
        step, earlier = self._approval.plan.steps[position], self._approval.progress[position]
        in_doubt = earlier.state is StepState.SENT
        if not in_doubt:
            # First the waiting, so that what is read next is still true when the write goes.
            self._place.throttle.await_turn(1 if position else len(self._approval.progress))
        objection = "" if in_doubt else self._objection or self._recheck(step)
        issue = self._read_own_issue()
        effect = self._effect(step, issue)
        if effect and earlier.sent_at is not None and (outcome := effect.landed(earlier)):
            self._record(position, outcome, effect)
        elif effect and in_doubt:
            self._weigh_doubt(position, effect)
        elif why := (self._approval.ref and interference(self._approval, issue)) or objection:
            raise _Stop(ApprovalState.SKIPPED, why)
        elif effect:
            self._attempt(position, effect)
        else:
            self._record(position, Progress(StepState.SKIPPED, f"{step.target} was not found."))

    def _recheck(self, step: Step) -> str:
        if self._rechecked and step.kind not in (StepKind.CLOSE, StepKind.TRANSFER):
            return ""
        why = self._place.recheck(self._approval.plan)
        self._rechecked = not why
        return why and f"A newer assessment is against it: {why}."

    def _read_own_issue(self) -> Issue:
        if (ref := self._approval.ref) is None:
            return _NO_ISSUE_YET
        try:
            return read_thread(self._github, ref)
        except NotFoundError:
            if ref != self._approval.plan.issue:
                raise  # we have just put it there, so it is worth another try
            self._github.repository(ref.repo)  # a token that lost its access is a failure
            raise _Stop(ApprovalState.SKIPPED, "It was deleted, or moved out of sight.") from None

    def _effect(self, step: Step, own: Issue) -> Effect | None:
        """None when the step aims at another issue, and that one is gone."""
        try:
            target = read_other_thread(self._github, step.target) if step.target else own
        except NotFoundError:
            return None
        return EFFECTS[step.kind](self._place.access, self._approval, step, target)

    def _weigh_doubt(self, position: int, effect: Effect) -> None:
        """The step was sent, and does not show."""
        progress = self._approval.progress[position]
        now = self._place.clock.now()
        settled_at = (progress.sent_at or 0) + SETTLE_SECONDS
        may_double = progress.timed_out and not effect.repeatable
        if self._trouble and progress.attempts >= _MOST_ATTEMPTS and not may_double:
            raise _Stop(ApprovalState.FAILED, f"{progress.attempts} tries failed. {self._trouble}")
        if 0 < settled_at - now <= 2 * SETTLE_SECONDS:
            self._look_again_at = settled_at
        elif may_double:
            raise _Stop(ApprovalState.UNKNOWN, "A write timed out and has not appeared on GitHub.")
        else:
            self._save(position, replace(progress, state=StepState.PENDING))

    def _attempt(self, position: int, effect: Effect) -> None:
        intent = effect.prepare()
        if intent.state.ended:
            self._record(position, intent, effect)
        elif self._refusal and effect.step.target and effect.issue.locked:
            self._record(position, Progress(StepState.SKIPPED, f"{effect.ref} is locked."), effect)
        elif self._refusal:
            raise _Stop(ApprovalState.FAILED, self._refusal)
        else:
            self._send(position, effect, intent)

    def _send(self, position: int, effect: Effect, intent: Progress) -> None:
        clock, earlier = self._place.clock, self._approval.progress[position]
        intent = replace(intent, sent_at=clock.now(), attempts=earlier.attempts + 1)
        self._save(position, intent)
        try:
            with self._place.throttle.counted():
                outcome = effect.send(intent)
        except UnclearError as error:
            self._trouble = str(error)
            timed_out = isinstance(error, TimedOutError)
            self._save(position, replace(intent, sent_at=clock.now(), timed_out=timed_out))
        except (RefusedError, NotFoundError) as error:
            # Read once more before failing: the issue may just have moved, or lost that label.
            self._refusal = str(error)
            self._save(position, earlier)
        except ServiceError:
            self._save(position, earlier)
            raise
        else:
            self._record(position, outcome, effect)

    def _record(self, position: int, outcome: Progress, effect: Effect | None = None) -> None:
        target = effect and (effect.ref if effect.step.target else self._approval.ref)
        self._refusal = self._trouble = ""
        self._save(position, replace(outcome, target=target, at=self._place.clock.now()))

    def _save(self, position: int, progress: Progress) -> None:
        steps = list(self._approval.progress)
        steps[position] = progress
        self._store(replace(self._approval, state=ApprovalState.STARTED, progress=tuple(steps)))

    def _end(self, state: ApprovalState, note: str) -> None:
        # Observed first: once the approval has ended, no later run would come back to it.
        self._observe()
        ended_at = self._place.clock.now() if state.ended else None
        self._store(replace(self._approval, state=state, note=note, ended_at=ended_at))

    def _observe(self) -> None:
        try:
            if ref := self._approval.ref:
                self._place.observe(self._approval, read_thread(self._github, ref))
        except (RefusedError, NotFoundError, UnclearError):
            return  # the next sync will catch up

    def _store(self, approval: Approval) -> None:
        journal = self._place.journal
        with journal.transaction():
            if not outbox.get(journal, approval.id).state.active:
                raise _Withdrawn
            self._approval = outbox.save(journal, approval)
