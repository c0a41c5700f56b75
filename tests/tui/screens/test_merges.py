import pytest

from perftriage.core.desk.jobs.status import job_of
from tests.support.console import console
from tests.support.lab import commit_speed

pytestmark = pytest.mark.anyio


async def test_a_blamed_merge_is_entered_from_the_jobs_screen(cli, lab):
    fork, main = lab.plant(100, 100)
    harmless = commit_speed(lab, 101, fork, author="Writer")
    slow = commit_speed(lab, 130, harmless, author="Writer")
    merge = commit_speed(lab, 130, main, slow, author="Merger")
    lab.commits = [main, merge]
    (step,) = cli("bisect", *lab.arguments()).json["steps"]
    assert (step["sha"], step["merge"], step["author"]) == (merge, True, "Writer")

    desk = lab.desk()
    async with console(desk) as user:
        await user.press("J")
        await user.until("> goes on inside the merge")
        assert "is a merge of a branch by Writer" in user.prose
        await user.press(">")
        await user.until(lambda: (found := job_of(desk, 1).result) and not found.merge_to_enter)
        await user.until(f"▲ culprit {slow[:7]}")

    (step,) = cli("jobs", "follow", 1, "--json").json["steps"]
    assert (step["sha"], step["merge"], step["mergedBy"]) == (slow, False, merge)
    assert "no merge to go into" in cli("jobs", "resume", 1, "--into-merges").err
