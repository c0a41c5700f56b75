"""The recipes for asv and pytest-benchmark, with the real tools."""

import pytest
from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.host import HostLimits, ShellHost
from perftriage.core.lab.hosts.shell import LocalConnection
from perftriage.core.lab.platforms import can_be_tried, hosts_for
from perftriage.core.lab.profiling.py_spy import read_stacks
from perftriage.core.lab.recipes.python.asv import chosen
from perftriage.core.lab.recipes.python.recipe import interpreter_named_in
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.lab.requirements import why_unequipped
from perftriage.core.model.filing import CommitRange, Config, FiledTest
from perftriage.core.model.job import JobKind, Request, Run
from perftriage.core.settings.lab import LabSettings
from perftriage.core.units import Quantity
from tests.core.lab.hosts.test_host import Listener, token
from tests.support.python_project import offline_python, plant_project

ENVIRONMENT = Config(queue="bench", options=(("Environment", "virtualenv-py3.99-MODE1000"),))


@pytest.fixture
def run(lab, monkeypatch):
    """Runs one test once, at the first or the second commit."""
    commits = plant_project(lab.clone)
    offline_python(lab.folder / "bin", monkeypatch)
    monkeypatch.setenv("PYTHONPATH", str(lab.clone))  # which must not be what is measured
    limits, heard = HostLimits(60, 60, 1), Listener()
    host = ShellHost(LocalConnection(), str(lab.home), str(lab.clone), limits, token(), heard)
    host.open()

    def once(tool, test, at=0, **more):
        request = Request(JobKind.VERIFY, CommitRange(*commits), str(lab.clone), test)
        request = replace(request, **{"config": ENVIRONMENT, **more})
        recipe = RECIPES[tool].create(LabSettings(), request, (), None, None)
        with host.reserve(recipe, [commits[at]]) as workspaces:
            assert workspaces, heard.builds
            output = workspaces[commits[at]].run(recipe.command(commits[at]))
        return recipe.read_launch(Run(0, 0, commits[at]), output, heard)

    return once


def test_asv_runs_todays_benchmark_by_its_name_on_each_commits_code(run):
    name = "cart.Cart.track_total('a.b (c)', 2)"
    samples = [run("asv", name, at) for at in (0, 1)]
    assert [(one.value, one.unit) for one in samples] == [(3_207, "items"), (59_207, "items")]
    timed = run("asv", "cart.time_total")
    assert timed.unit == "ns" and 1e3 < timed.value < 1e7


def test_asv_says_why_a_benchmark_gives_no_sample(run):
    skipped, absent = (run("asv", n) for n in ("cart.Cart.track_total('a+b', 1)", "cart.time_no"))
    assert skipped.final and "was skipped" in skipped.problem
    assert absent.final and "no benchmark named 'cart.time_no'" in absent.problem


def test_pytest_runs_just_the_named_test_whatever_the_project_usually_skips(run):
    name = "test_cart.py::test_total[a::b [1]]"  # from pytest's root, which is a folder
    time = run("pytest-benchmark", name)
    assert time.unit == "ns" and 1e3 < time.value < 2e6
    assert run("pytest-benchmark", "test_total[a::b [1]]", filed_unit="ops/s").unit == "ops/s"


def test_pytest_says_why_a_test_gives_no_sample(run):
    broken = run("pytest-benchmark", "perf/test_cart.py::test_broken")
    assert (broken.problem, broken.final) == ("the test failed (KeyError: 'no cart')", False)
    absent = run("pytest-benchmark", "perf/test_gone.py::test_total")
    assert absent.final and "no benchmark named" in absent.problem


def test_a_range_needs_only_a_tests_name(cli, lab):
    lab.plant(1, 2)
    lab.configure(f'[lab]\nrecipe = "asv"\n[code]\nclone = "{lab.clone}"')
    ends = ("verify", "--good", "HEAD^", "--bad", "HEAD")
    assert "--test is missing" in cli(*ends).err
    assert "has no asv.conf.json" in cli(*ends, "--test", "cart.time_total").err


def test_another_python_never_stands_in_unasked(run):
    with pytest.raises(LabError, match=r"no python3\.98.*\[lab.python\] interpreter"):
        run("asv", "cart.time_total", config=Config(options=(("Python", "CPython 3.98"),)))


@pytest.mark.parametrize(
    ("option", "value", "interpreter"),
    [
        ("Environment", "conda-py3.12-numpy1.26", "python3.12"),
        ("Environment", "existing-py_usr_bin_python3", ""),
        ("Python", "CPython 3.9", "python3.9"),
        ("Python", "PyPy 3.10", "pypy3.10"),
    ],
)
def test_results_name_their_python(option, value, interpreter):
    assert interpreter_named_in(Config(options=((option, value),))) == interpreter


def test_an_environments_name_chooses_from_the_matrix():
    matrix = {"req": {"numpy": ["1.2", "1.26"], "pip+six": [], "numba": ["", None]}, "Cython": "3"}
    assert chosen(matrix, "req", "conda-py3.12-cython3-numpy1.26-pip+six") == {
        "numpy": "1.26",
        "pip+six": "",
        "Cython": "3",
    }
    assert "numba" in chosen(matrix, "req", "conda-py3.12-numba-numpy1.2")


def test_the_host_covers_an_environment_and_a_rate_can_be_tried(lab):
    lab.configure('[lab]\nrecipe = "asv"')
    assert "no clone" in why_unequipped(lab.desk().settings)
    lab.configure('[lab]\nrecipe = "asv"\n[code]\nclone = "."')
    settings, rate = lab.desk().settings, Quantity(9, "ops/s")
    assert hosts_for(settings, ENVIRONMENT) == ["local"]
    assert can_be_tried(settings, FiledTest("cart.total", rate, rate))


def test_a_profile_holds_only_what_the_tool_was_timing():
    start = 'process 1:"python3";process 2:"python run.py";main (run.py);'
    stacks = (
        "collect (_pytest/main.py);parse (ast.py) 70",
        "_raw (pytest_benchmark/fixture.py);update (pytest_benchmark/stats.py) 9",
        "BenchmarkFixture._make_runner.<locals>.runner (fixture.py);total (shop.py) 4",
        "runner (pytest_benchmark/fixture.py);total (shop.py) 6",
        "benchmark_timing (benchmarks/time.py);inner (<timeit-src>);price (shop.py) 5",
        "benchmark_timing (benchmarks/time.py);redo_setup (benchmarks/_base.py);fill (cart.py) 6",
    )
    recording = read_stacks("".join(f"{start}{one}\n" for one in stacks), "0m0s 0m0s\n0m1s 0m0s")
    assert [(one.symbol, one.samples) for one in recording.spent] == [("total", 10), ("price", 5)]
    assert recording.is_excerpt and recording.period == 1e7
