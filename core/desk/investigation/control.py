"""Starting, stopping and following the investigation."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from perftriage.core.clock import HOUR
from perftriage.core.desk import Desk
from perftriage.core.desk.background import Task, spawn
from perftriage.core.desk.investigation.backlog import check_orders, use_the_scans_clone
from perftriage.core.desk.investigation.status import (
    LOG_NAME,
    InvestigationStatus,
    investigation_status,
    is_alive,
    runs_made,
)
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.errors import InputError
from perftriage.core.model.investigation import Investigation, Orders
from perftriage.core.model.job import JobState
from perftriage.core.store.investigation import INVESTIGATIONS, amend_investigation

_FOLLOW_SECONDS = 0.25


def start_investigation(desk: Desk, orders: Orders) -> bool:
    """Returns at once. False if one was running: it takes on the issues, and any new limits."""
    use_the_scans_clone(desk, orders)
    check_orders(desk, orders)
    repo, now = desk.settings.github.issues, desk.clock.now()
    orders = replace(orders, clone=desk.settings.code.clone)
    with desk.journal.transaction():
        old = INVESTIGATIONS.get(desk.journal, repo)
        if old and not old.ending and is_alive(desk):
            if old.stopping:
                raise InputError("The investigation is stopping. Try again in a moment.")
            amend_investigation(desk.journal, repo, orders=_joined(desk, old, orders))
            return False
        INVESTIGATIONS.put(desk.journal, repo, Investigation(orders, now, spawned_at=now))
    spawn(desk, Task.INVESTIGATION, log=LOG_NAME)
    return True


def resume_investigation(desk: Desk) -> bool:
    """Carries on one that a crash or a reboot ended, within what is left of its budget."""
    repo = desk.settings.github.issues
    with desk.journal.transaction():
        old = INVESTIGATIONS.get(desk.journal, repo)
        if old is None or old.ending or is_alive(desk):
            return False
        amend_investigation(desk.journal, repo, spawned_at=desk.clock.now())
    spawn(desk, Task.INVESTIGATION, log=LOG_NAME)
    return True


def stop_investigation(desk: Desk) -> None:
    """Returns at once. Its jobs are cancelled, and keep their samples for the next one."""
    repo = desk.settings.github.issues
    with desk.journal.transaction():
        old = INVESTIGATIONS.get(desk.journal, repo)
        if old is None or old.ending:
            raise InputError("No investigation is running.")
        amend_investigation(desk.journal, repo, stopping=True)
    # One that died may have left work on its hosts, which only a process can stop.
    resume_investigation(desk)


def follow_investigation(desk: Desk) -> Iterator[InvestigationStatus]:
    """Its status, again and again, until it stops running."""
    while status := investigation_status(desk):
        yield status
        if status.state is not JobState.RUNNING:
            return
        time.sleep(_FOLLOW_SECONDS)


def _joined(desk: Desk, running: Investigation, new: Orders) -> Orders:
    """A new limit counts from now."""
    old = running.orders
    is_narrower = old.watch > new.watch or old.whole_queue > new.whole_queue
    if is_narrower and (new.max_runs or new.hours):
        raise InputError(
            "A wider investigation is running, and this limit would end it too. Leave out the "
            "limit, or stop that one with `perftriage investigate --stop`."
        )
    if new.hosts and set(new.hosts) != set(old.hosts):
        raise InputError(
            "An investigation is running on other hosts. Stop it with `perftriage investigate "
            "--stop`, or leave out --host."
        )
    if new.clone != old.clone:
        raise InputError(
            "An investigation is running on another clone. Wait for it, or stop it with "
            "`perftriage investigate --stop`."
        )
    runs = runs_made(running, list_jobs(desk))
    hours = (desk.clock.now() - running.started_at) / HOUR
    return replace(
        old,
        issues=tuple(dict.fromkeys([*old.issues, *new.issues])),
        whole_queue=old.whole_queue or new.whole_queue,
        max_runs=runs + new.max_runs if new.max_runs else old.max_runs,
        hours=hours + new.hours if new.hours else old.hours,
        watch=old.watch or new.watch,
    )
