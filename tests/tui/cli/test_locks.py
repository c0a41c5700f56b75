"""A command that meets a lock says what it waits for, and then goes on."""

import pytest
from filelock import FileLock

from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import lock_path
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.writes import approve, outbox
from perftriage.core.store.outbox import note_run
from tests.support.world import REPO, values


@pytest.mark.parametrize(
    ("command", "holder"), [("sync", "sync"), ("apply", "sync"), ("apply", "outbox")]
)
def test_it_names_what_holds_the_lock(served_world, cli, monkeypatch, command, holder):
    ref = served_world.file({"Shop.Cart.Add": values("spike")})
    served_world.sync()
    desk, said = served_world.desk(), []
    approve.approve(desk, [propose(desk, assessment_of(desk, str(ref)))])
    lock = FileLock(lock_path(desk, REPO) if holder == "sync" else outbox.lock_path(desk))

    def hear(line):
        said.append(line)
        lock.release()

    monkeypatch.setattr("perftriage.tui.cli.context.warn", hear)
    lock.acquire()
    note_run(desk.journal, began=holder == "outbox")

    assert cli(command).status == 0

    (line,) = said
    assert line.startswith("Waiting for") and holder in line
