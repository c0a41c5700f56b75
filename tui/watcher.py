"""Noticing what other processes store: the sync, jobs, the outbox and other consoles."""

import asyncio
import subprocess
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from perftriage.core.clock import MINUTE
from perftriage.core.desk.background import Task, spawn
from perftriage.core.desk.issues.refresh import fetch_lacking_ranges, refresh
from perftriage.core.desk.snapshot import Snapshot, load_snapshot
from perftriage.core.desk.team.status import has_news_to_share
from perftriage.core.errors import PerftriageError
from perftriage.core.model.job import Job, JobState
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.screens.queue.status import investigation_summary, outbox_summary
from perftriage.tui.shell import Shell

_BUSY_POLL_SECONDS = 0.25
_IDLE_POLL_SECONDS = 2.0
_LIVENESS_SECONDS = 5.0
_SHARING_SECONDS = 30.0
_RELOADING_SHARE = 0.03  # of the console's time, so that keys never queue behind a sync


class Watcher:
    def __init__(self, shell: Shell, show: Callable[[Snapshot], None], *, syncs: bool) -> None:
        self._shell, self._show, self._syncs = shell, show, syncs
        self._revisions = self._read_revisions()
        self._sync: subprocess.Popen[bytes] | None = None
        self._synced_at = self._shared_at = self._reloaded_at = self._rest_until = 0.0
        self._was_asked = False
        self._reloading: asyncio.Future[None] | None = None

    def start(self) -> None:
        if self._syncs:
            self.sync(asked=False)
        self._shell.set_timer(_BUSY_POLL_SECONDS, self._poll)

    def sync(self, *, asked: bool) -> None:
        shell = self._shell
        self._was_asked = asked
        self._synced_at = time.monotonic()
        if not shell.is_syncing:
            self._sync = spawn(shell.desk, Task.SYNC, shell.scope, log="sync")
            shell.is_syncing = True
            self._show(shell.snapshot)
        elif asked:
            shell.say("A sync is running already.")

    def share_news(self) -> None:
        """Pushes to the team's record in a process of its own, which may outlive the console."""
        self._shared_at = time.monotonic()
        with suppress(PerftriageError):  # the next reload tells of a store's trouble
            if self._syncs and has_news_to_share(self._shell.desk):
                spawn(self._shell.desk, Task.RECORD, log="sync")

    def reload(self) -> asyncio.Future[None]:
        shell = self._shell
        self._revisions = self._read_revisions()
        loading = shell.store(lambda: load_snapshot(shell.desk, shell.scope, shell.snapshot))
        self._reloading = shell.start(self._show_loaded(loading))
        return self._reloading

    def _poll(self) -> None:
        shell, now = self._shell, time.monotonic()
        if not shell.is_running:  # the timer can outlast the queue of work as the console quits
            return
        try:
            self._check(now)
        except (PerftriageError, OSError) as error:
            shell.complain(str(error))
        busy = shell.is_syncing or shell.snapshot.is_busy or now - self._reloaded_at < 3
        shell.set_timer(_BUSY_POLL_SECONDS if busy else _IDLE_POLL_SECONDS, self._poll)

    def _check(self, now: float) -> None:
        shell = self._shell
        if shell.desk.cache.reopen_if_replaced():
            self._show(Snapshot())
            self.reload()
            if self._syncs:
                self.sync(asked=False)
        elif self._sync and (status := self._sync.poll()) is not None:
            self._sync, shell.is_syncing = None, False
            shell.start(self._sync_ended(status))
        elif (
            self._syncs
            and now - self._synced_at > shell.desk.settings.console.sync_minutes * MINUTE
        ):
            self.sync(asked=False)
        elif now - self._shared_at > _SHARING_SECONDS and self._may_share():
            self.share_news()
        elif now >= self._rest_until and (not self._reloading or self._reloading.done()):
            # A process that is killed writes nothing, so running work is looked at now and then.
            overdue = shell.snapshot.is_busy and now - self._reloaded_at > _LIVENESS_SECONDS
            if overdue or self._read_revisions() != self._revisions:
                self.reload()

    def _may_share(self) -> bool:
        """A sync and a night push by themselves. After a failure, the next sync tries again."""
        shell, snapshot = self._shell, self._shell.snapshot
        return not (shell.is_syncing or snapshot.running_investigation or snapshot.record.error)

    def _read_revisions(self) -> tuple[int, int]:
        return self._shell.desk.cache.revision(), self._shell.desk.journal.revision()

    async def _show_loaded(self, loading: Awaitable[Snapshot]) -> None:
        snapshot = await loading
        before, started = self._shell.snapshot, time.monotonic()
        self._show(snapshot)
        self._announce(before, snapshot)
        if snapshot.lacks_ranges and not before.lacks_ranges:
            self._shell.start(self._fetch_ranges())
        self._reloaded_at = time.monotonic()
        self._rest_until = self._reloaded_at + (self._reloaded_at - started) / _RELOADING_SHARE

    async def _fetch_ranges(self) -> None:
        """Grouping had to do without some commits. If GitHub does not answer, a sync asks again."""
        shell = self._shell
        if not shell.is_syncing and await shell.network(lambda: fetch_lacking_ranges(shell.desk)):
            shell.record(lambda: refresh(shell.desk))

    async def _announce_end(self, ended: Job) -> None:
        from perftriage.core.desk.jobs.reservations import as_it_counts  # not for the first frame

        job = await self._shell.store(lambda: as_it_counts(self._shell.desk, ended))
        summary = job.result.summary if job.result else "It can be resumed."
        self._shell.say(f"Job {job.id} ended: {job.status}. {summary}", look.STRONG)

    def _announce(self, before: Snapshot, after: Snapshot) -> None:
        # The investigation's jobs are many, so only its end is told.
        night = after.investigation
        was_running = {job.id for job in before.running_jobs}
        was_running -= set(night.record.jobs if night and before.running_investigation else ())
        if night and before.running_investigation and not after.running_investigation:
            self._shell.say(investigation_summary(self._shell, night), look.STRONG)
        for job in after.jobs:
            if job.id in was_running and job.state is not JobState.RUNNING:
                self._shell.start(self._announce_end(job))

        if after.record.notices and after.record.notices != before.record.notices:
            self._shell.complain(" ".join(after.record.notices))
        elif after.record.error and not before.record.error:
            self._shell.complain(after.record.error)

        if before.outbox.pending and not after.outbox.pending or after.stuck > before.stuck:
            more = f" {self._shell.keymap.name('outbox')} shows each, and can undo."
            self._shell.say(f"Outbox: {outbox_summary(self._shell) or 'empty'}.{more}", look.STRONG)
        elif after.outbox.problem and not before.outbox.problem:
            self._shell.complain(f"Outbox: {outbox_summary(self._shell)}")

    async def _sync_ended(self, status: int) -> None:
        await self.reload()
        shell = self._shell
        if error := shell.snapshot.sync.error:
            shell.complain(error)
        elif status:
            shell.complain(f"The sync stopped early. See {shell.desk.home.logs / 'sync.log'}.")
        elif self._was_asked and shell.snapshot.record.error:
            shell.complain(shell.snapshot.record.error)
        elif self._was_asked and not shell.snapshot.record.notices:
            shell.say(f"Synced: {counted(len(shell.snapshot.queue.rows), 'issue')}.")
