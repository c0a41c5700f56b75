import io
import json
import platform
import tomllib

import pytest

from perftriage.core.desk.init.first_sample import fetch_trial_of_queue, take_sample
from perftriage.core.desk.init.pip_command import pip_command
from perftriage.core.desk.issues.queue import open_assessments
from perftriage.core.history.files.read import no_progress
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.lab.platforms import coverage_of
from perftriage.core.model.evidence import Coverage, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.issue import Issue
from perftriage.core.privacy import alias
from perftriage.core.units import Quantity
from tests.support.fleet import ARCH, TEST
from tests.support.lab import git
from tests.support.python_project import (
    action_data,
    asv_results,
    commit,
    offline_python,
    plant_project,
    write,
)
from tests.support.results import stepping


@pytest.fixture
def config(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    path = lab.home / "config.toml"
    path.unlink()
    return path


def answer(monkeypatch, *lines):
    typed = io.StringIO("".join(f"{line}\n" for line in lines))
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)


def test_an_asv_project_is_set_up_from_its_clone_alone(cli, lab, config, monkeypatch):
    commits = plant_project(lab.clone)
    write(lab.clone, asv_results(commits, platform.node()))
    git(lab.clone, "remote", "add", "origin", "https://me:secret@github.com/demo/shop.git")
    offline_python(lab.folder / "bin", monkeypatch)
    monkeypatch.chdir(lab.clone / "perf")

    done = cli("init", "--yes", "--json")

    assert done.status == 0, done.err
    sample = done.json["sample"]
    assert (sample["test"], sample["commit"]) == ("cart.time_total", commits[1])
    assert sample["unit"] == "ns" and sample["recorded"]["value"] == pytest.approx(1e5)
    assert tomllib.loads(config.read_text()) == {
        "profile": "none",
        "github": {"issues": "demo/shop"},
        "code": {"clone": str(lab.clone)},
        "history": {"files": {"paths": [str(lab.clone / "asv/.asv/results")]}},
        "lab": {"recipe": "asv", "host": "local", "platforms": [alias("machine", platform.node())]},
    }
    assert done.json["next"][0]["command"] == f"perftriage scan '{lab.clone}/asv/.asv/results'"


def test_a_history_on_the_pages_branch_is_copied_out(cli, lab, config, monkeypatch):
    commits = plant_project(lab.clone)
    git(lab.clone, "switch", "-q", "--orphan", "gh-pages")
    commit(lab.clone, {"dev/data.js": action_data(commits, "perf/test_cart.py::test_total[a]")})
    git(lab.clone, "switch", "-q", "main")
    answer(monkeypatch, "y")

    done = cli("init", "--clone", lab.clone, "--no-sample")

    settings = lab.desk().settings
    assert settings.lab.recipe == "pytest-benchmark" and "show gh-pages:dev/data.js" in done.out
    assert "Read 1 series with 2 points" in "".join(cli("scan", *settings.history.files.paths)[1:])
    measured = Evidence(Level.MEASURED, Finding.NOT_REPRODUCED, "", host="local")
    assert coverage_of(settings, measured, Config(queue="Shop [nightly]")) is Coverage.DECLARED


@pytest.mark.parametrize("declared", [(), ("--platforms", platform.node())])
def test_the_machine_of_asvs_results_covers_their_drafts(cli, lab, config, declared):
    plant_project(lab.clone)
    for day, value in enumerate(stepping()):
        run = {
            "commit_hash": f"{day:02}" * 20,
            "date": 1_760_000_000_000 + day * 86_400_000,
            "env_name": "existing-py_home_ann_venv_bin_python",
            "params": {"machine": platform.node()},
            "results": {"cart.time_total": value},
        }
        (results := lab.folder / "results").mkdir(exist_ok=True)
        (results / f"{day}.json").write_text(json.dumps(run))
    cli("init", results, "--clone", lab.clone, "--run=true", "--yes", "--no-sample", *declared)
    cli("scan", results)
    (draft,) = open_assessments(lab.desk())
    assert draft.tests[0].has_declared_host
    assert "_ann_" not in draft.draft_body and platform.node() not in draft.title.split()


def test_a_host_without_the_results_python_speaks_for_nothing(cli, lab, config):
    write(lab.clone, asv_results(plant_project(lab.clone), platform.node()))
    assert "python3.99" in cli("init", "--clone", lab.clone, "--yes", "--no-sample").err
    settings = lab.desk().settings.lab
    assert (settings.python.interpreter, settings.platforms) == ("python3", None)


def test_without_results_asvs_settings_name_the_python(cli, lab, config, monkeypatch):
    plant_project(lab.clone)
    offline_python(lab.folder / "bin", monkeypatch)
    assert "asv run" in cli("init", "--clone", lab.clone, "--yes", "--no-sample").out
    assert lab.desk().settings.lab.python.interpreter == "python3.99"


def test_a_failed_sample_can_be_tried_again_with_mended_settings(cli, lab, config):
    lab.plant(5)
    failed = cli("init", "--clone", lab.clone, "--run", 'echo "no \\such" >&2; false', "--yes")
    assert failed.status == 1 and "exited with status 1" in failed.err and "init.log" in failed.err
    config.write_text(config.read_text().replace("false", "cat speed"))
    again = cli("init", "--json").json
    assert (again["written"], again["sample"]["value"]) == (False, 5)


def test_settings_are_replaced_only_when_asked_and_never_lost(cli, lab, config):
    lab.plant(5)
    config.write_text("# mine, and [broken")
    arguments = ("init", "--clone", lab.clone, "--yes")
    assert cli(*arguments).status == 2
    assert cli(*arguments, "--force", "--repo", "no repo").status == 2
    assert config.read_text() == "# mine, and [broken"
    assert [cli(*arguments, "--force").status for _ in range(2)] == [0, 0]
    assert (lab.home / "config.toml.1.bak").read_text() == "# mine, and [broken"


def test_dotnets_lab_is_asked_for_its_box_and_what_that_speaks_for(cli, lab, config, monkeypatch):
    answer(monkeypatch, "", "me@box.invalid", "Linux/x64, Tiger*")
    assert cli("init", "--no-sample").status == 0
    settings = lab.desk().settings
    assert (settings.profile, settings.lab.recipe) == ("dotnet", "dotnet")
    assert (settings.lab.host, settings.lab.platforms) == (
        "me@box.invalid",
        ("Linux/x64", "Tiger*"),
    )


def test_a_labs_sample_is_of_a_test_in_its_queue(cli, lab, served_world, monkeypatch):
    commits = lab.plant(100, 130)
    monkeypatch.setattr("tests.support.world.sha", lambda at: commits[at == 60])
    served_world.file({"Shop.Cart.Total": (100,) * 60 + (130,)}, arch=platform.machine())
    config = served_world.home.config
    profile = config.rename(lab.folder / "team.toml")
    run = 'test "$PERFTRIAGE_TEST" = Shop.Cart.Total && echo $(cat speed) ns'
    done = cli("init", "--profile", profile, "--clone", lab.clone, "--run", run, "--yes")
    assert "Shop.Cart.Total: 130" in done.out and "vouch" not in done.err
    config.write_text(config.read_text().replace(") ns", ") ms"))
    assert "too far off" in cli("init").err


def test_the_dotnet_recipe_takes_the_sample_of_a_plain_test(fleet, monkeypatch):
    span = CommitRange(*fleet.plant(100, 150))
    configs = (Config("Windows", ARCH), Config("ubuntu 22.04", ARCH))
    tests = [FiledTest(TEST, Quantity(90, "ns"), Quantity(140, "ns"), span, c) for c in configs]
    filings = [Filing((test,), test.config.platform) for test in tests]
    fleet.configure('github.issues = "demo/reports"')
    desk = fleet.desk()
    reports = [Issue("", write_title(one), write_body(one)) for one in filings]
    monkeypatch.setattr(desk.github, "issue_pages", lambda repo: [reports])
    sample = take_sample(desk, fetch_trial_of_queue(desk), no_progress)
    assert (sample.test, sample.value.value, sample.recorded.value) == (TEST, 150, 140)


def test_pip_installs_the_package_that_holds_the_benchmarks(tmp_path):
    write(
        tmp_path,
        {
            "pyproject.toml": "[project]\nname = 'all'",
            "dev-requirements.txt": "",
            "sdk/pyproject.toml": "[project.optional-dependencies]\ntest = []\ndocs = []",
            "sdk/benchmark-requirements.txt": "",
            "sdk/latest-requirements.txt": "",
            "sdk/dev-requirements.txt": "",
        },
    )
    assert pip_command(tmp_path, ["sdk/benchmarks/test_a.py"]) == (
        "pip install -r sdk/benchmark-requirements.txt -e './sdk[test]'"
    )
    assert pip_command(tmp_path, ["test_a.py"]) == "pip install -r dev-requirements.txt -e ."
