"""Jobs under variables, and what runs allocate."""

import pytest

from perftriage.core.desk.jobs.status import list_jobs, measured_commits
from perftriage.core.model.job import JobKind, Outcome
from tests.support.console import console

pytestmark = pytest.mark.anyio
# As `go test -benchmem` prints it.
REPORT = 'echo "BenchmarkSum 9 $(($(cat speed) * ${FACTOR:-1})) ns/op $(cat speed)00 B/op"'


async def test_an_experiment_measures_one_commit_under_two_settings(cli, lab):
    lab.plant(10, 20)
    lab.configure('[lab.experiments]\n"Cache off" = "FACTOR=3"')
    first = cli("verify", *lab.arguments(REPORT)).json
    assert [side["bytes"] for side in first["allocation"].values()] == [1000, 2000]
    assert "An operation allocates" in first["summary"]
    desk = lab.desk()

    async with console(desk, scope="demo/issues") as user:
        await user.press("J")
        await user.until("allocates")
        await user.press("e", "enter", "down", "enter")
        await user.until("on both sides")
        assert "FACTOR=3" in user.line_with("Bad env")
        await user.press("enter")
        await user.until("It is worse: +200%")
        await user.until("+ bad env")

    result = list_jobs(desk)[0].result
    assert (result.outcome, result.culprits) == (Outcome.CONFIRMED, ())
    assert "An operation allocates" in result.summary
    assert [set(side.values) for side in measured_commits(desk, 2)] == [{20}, {60}]


def test_the_recipe_on_helix_gets_variables_on_the_bad_side_and_gives_no_evidence(fleet):
    fleet.plant(100, 100)
    job = fleet.start(JobKind.VERIFY, bad_env=(("FACTOR", "2 x"),), issue="demo/issues#1")
    assert job.result.effect.percent == pytest.approx(100, abs=10)
    assert fleet.desk().journal.value("SELECT count(*) FROM facts WHERE kind = 'evidence'") == 0


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("verify", ("--env", "A")),
        ("verify", ("--env", "-i=1")),
        ("bisect", ("--bad-env", "A=1")),
        ("verify", ("--env", "A=1", "--good", "main")),
    ],
)
def test_bad_usage_starts_nothing(cli, lab, command, more):
    lab.plant(1, 2)
    assert cli(command, *lab.arguments("cat speed", *more)).status == 2
    assert cli("jobs", "--json").json == []
