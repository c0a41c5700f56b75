"""The launch dialog and the Jobs tab, by key presses at 80x24."""

import pytest
from msgspec.structs import replace

from perftriage.core.desk.jobs.status import job_of, list_jobs
from perftriage.core.sandbox.demo import plants
from tests.support.console import console
from tests.support.lab import is_running, wait_for
from tests.support.lab_demo import demo_with_issue, read_knob

pytestmark = pytest.mark.anyio
AT_ITS_FILED_LEVEL = read_knob(plants.THREAD_POOL) + " | awk '{ print $1 * 40, $2 }'"


async def test_a_bisection_from_launch_to_culprit(lab):
    run = f"{{ {lab.hanging_at(7)}; }} >/dev/null 2>&1; {AT_ITS_FILED_LEVEL}"
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL, run)
    desk.settings = replace(desk.settings, lab=replace(desk.settings.lab, max_runs=22))
    async with console(desk) as user:
        await user.open_issue(issue.number, "Jobs")
        assert "No jobs yet" in user.text

        await user.press("b")
        assert "SpinCount" in user.prose and "local" in user.line_with("Machine")
        assert "builds and" in user.line_with("Cost") and list_jobs(desk) == []
        await user.press("enter")
        tree = lab.hung()
        await user.until("2 builds, 6 runs")
        assert "left" in user.line_with("2 builds") and user.text.count("●") == 2
        assert "not measured" in user.text and "8.00 μs" in user.lines[-2] + user.lines[-3]

        await user.press("X")
        await user.until("ctrl+r resumes it")
        wait_for(lambda: not any(map(is_running, tree)))
        await user.press("ctrl+r")
        await user.until("+ extends its budget")
        assert "✓ good" in user.text and "✗ bad" in user.text

        await user.press("+")
        await user.until(lambda: job_of(desk, 1).status == "culprit")
        await user.until("▲ culprit bisect")
        culprit = job_of(desk, 1).result.culprits[0].sha[:7]
        assert "100%" in user.line_with(f"▲ culprit {culprit}")
        await user.press("z")
        assert "not measured" not in user.text

        await user.press("enter")
        assert "Job 1: bisect" in user.lines[0] and "Spent" in user.text
        await user.press("G")
        assert "culprit: One commit differs" in user.prose
        await user.press("escape", "J")
        assert f"#{issue.number}" in user.line_with("▲ culprit ")


async def test_the_dialog_changes_the_machine_or_says_why_nothing_can_run(lab):
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL)
    async with console(desk) as user:
        await user.open_issue(issue.number)
        await user.press("V", "escape", "V")
        await user.press("m", *"me@127.0.0.1", "enter")
        assert "me@127.0.0.1" in user.line_with("Machine")
        await user.press("m", *"two words", "enter")
        assert "ssh destination" in user.prose and "me@127.0.0.1" in user.line_with("Machine")

        desk.settings = replace(desk.settings, lab=replace(desk.settings.lab, run="", recipe=""))
        await user.press("escape", "b")
        assert "Set [lab] run" in user.prose
        await user.press("enter")
    assert list_jobs(desk) == []


async def test_a_fix_is_measured_and_its_answer_staged(lab):
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL, AT_ITS_FILED_LEVEL)
    async with console(desk) as user:
        await user.open_issue(issue.number, "Jobs")
        await user.press("F", *"HEAD", "enter")
        assert "fixed?" in user.text and list_jobs(desk) == []

        await user.press("enter")
        await user.until("C stages the answer")
        assert "not fixed" in user.text and "= the fix" in user.text
        await user.press("C", "R")
        assert "takes back no measurable share" in user.prose
