"""Damaged stores, a full disk, and several processes at once."""

import sqlite3
import stat
import subprocess

import pytest

from perftriage.core.desk.issues.queue import load_queue, set_marks
from perftriage.core.desk.writes import stage
from perftriage.core.errors import StoreError
from perftriage.core.store.journal import network_warning
from tests.support.commands import PROGRAM
from tests.support.world import REPO, values


def run(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("spared", [0, 8192], ids=["whole file", "later pages"])
def test_a_damaged_cache_is_rebuilt_with_a_notice(served_world, spared):
    served_world.file({"Shop.Cart.Add": values("spike")})
    run("sync")
    cache = served_world.home.cache
    cache.write_bytes(cache.read_bytes()[:spared].ljust(cache.stat().st_size, b"x"))

    again = run("sync")

    assert again.returncode == 0, again.stderr
    assert "rebuilt" in again.stderr
    assert len(served_world.rows()) == 1


def test_a_damaged_journal_is_left_as_it_is(cli, home_dir):
    journal = home_dir / "journal.sqlite"
    journal.write_bytes(b"these were somebody's notes" * 400)

    outcome = cli("list")

    assert outcome.status == 1
    assert "left as it is" in outcome.err
    assert journal.read_bytes() == b"these were somebody's notes" * 400


def test_a_newer_journal_is_left_as_it_is(cli, home_dir):
    journal = home_dir / "journal.sqlite"
    newer = sqlite3.connect(journal)
    newer.execute("PRAGMA user_version = 999")
    newer.close()
    before = journal.read_bytes()

    outcome = cli("list")

    assert outcome.status == 1
    assert "newer" in outcome.err
    assert journal.read_bytes() == before


def test_a_full_disk_is_a_clear_error_and_loses_nothing(world):
    ref = world.file({"Shop.Cart.Add": values("spike")})
    world.sync()
    desk = world.desk()
    stage.stage_proposals(desk, [str(ref)])
    desk.journal.execute(f"PRAGMA max_page_count = {desk.journal.value('PRAGMA page_count')}")

    with pytest.raises(StoreError, match="full"):
        set_marks(desk, [str(ref), *(f"{REPO}#{n}" for n in range(100, 5000))], True)

    queue = load_queue(world.desk(), REPO)
    assert list(queue.staged) == [str(ref)]
    assert not queue.marks


def test_syncs_that_start_together_in_a_new_home_agree(served_world):
    for number in range(6):
        served_world.file({f"Shop.Case{number}.Run": values("spike", seed=number)})

    syncs = [subprocess.Popen([PROGRAM, "sync"], stdout=subprocess.DEVNULL) for _ in range(3)]

    assert [process.wait() for process in syncs] == [0, 0, 0]
    assert len(served_world.rows()) == len(served_world.page_requests) == 6


def test_the_stores_are_private(world):
    world.sync()

    for path in (*world.home.data_dir.glob("journal.*"), *world.home.data_dir.glob("cache.*")):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path


def test_a_journal_on_a_network_file_system_gets_a_warning(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text(
        f"disk / ext4 rw 0 0\nfiler:/x {tmp_path.resolve()}/our\\040home nfs4 rw 0 0\n"
    )

    assert "PERFTRIAGE_HOME" in network_warning(tmp_path / "our home" / "journal.sqlite", mounts)
    assert network_warning(tmp_path / "journal.sqlite", mounts) == ""
