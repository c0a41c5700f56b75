"""Jobs on the real .NET runtime. Each test does several, so that they share their builds."""

from pathlib import Path

import pytest

from tests.support.console import console
from tests.support.dotnet import BUILD, plant_shop, use_dotnet
from tests.support.lab import git

pytestmark = [pytest.mark.anyio, pytest.mark.long]
# The usual pause is 100 ms. With none, the JIT is still printing at the exit, which can crash.
TIER_UP = ("--env", "DOTNET_TC_CallCountingDelayMs=4")


@pytest.fixture
def shop(cli, lab, monkeypatch):
    use_dotnet(monkeypatch)
    plant_shop(lab.clone)

    def job(command, good, bad, run, *more):
        commands = ("--build", BUILD, "--run", f"dotnet out/Shop.dll {run}")
        return cli(command, "--clone", lab.clone, "--good", good, "--bad", bad, *commands, *more)

    return job


async def test_boxing_is_bisected_and_shown_in_the_jit_s_code(shop, cli, lab):
    found = shop("bisect", "division", "readme", "100 bytes", *TIER_UP, "--json").json
    assert found["culprits"] == [git(lab.clone, "rev-parse", "boxing")]

    async with console(lab.desk(), scope="demo/issues") as user:
        await user.press("J", "d")
        await user.until("0 builds and 6 runs")
        await user.press("enter")
        await user.until("method 1 of")
        assert "a new call that allocates" in user.prose
        assert "Ledger:Total" in user.line_with("method 1 of")
        assert "The diff touches it" in user.prose

    comment = cli("jobs", "follow", 2, "--markdown").out
    assert "```diff" in comment and "+       call     CORINFO_HELP_NEW" in comment
    assert "Fold" not in comment

    # Bytes stand in for the time, so that a busy machine cannot disturb it.
    more = ("--method", "Checksum.Fold", *TIER_UP, "--json")
    same = shop("disasm", "division", "boxing", "100 bytes", *more).json
    assert same["disasm"]["identical"] and "points to alignment" in same["summary"]
    assert [method["good"]["tier"] for method in same["disasm"]["methods"]] == ["Tier1"]


def test_a_profile_has_names_and_assembly_and_leaves_no_files(perf, shop, lab):
    def strays():
        return {path for name in ("jit*", "perf-*.map") for path in Path("/tmp").glob(name)}

    before = strays()
    done = shop("profile", "start", "division", 30_000, *TIER_UP, "--max-runs", 8, "--json").json

    fold = max(done["profile"]["functions"], key=lambda function: function["change"])
    assert (fold["name"], fold["touched"]) == ("Shop.Checksum::Fold(uint32[])", True)
    good, bad = ([line["text"].split()[0] for line in code] for code in fold["assembly"].values())
    assert good and {"div", "udiv"} & set(bad) - set(good)
    assert int(fold["assembly"]["bad"][0]["address"], 16) > 2**32
    assert not [path for path in strays() - before if path.exists() and path.stat().st_size]
    assert not list(lab.home.glob("lab/builds/profile*"))
