"""Cutting a round into launches of BenchmarkDotNet, reading one, and choosing a configuration."""

import json

import pytest

from perftriage.core.errors import SettingsError
from perftriage.core.lab.protocols import Output, UnmeasurableError
from perftriage.core.lab.recipes.dotnet.launch import cut_round, read_runs
from perftriage.core.lab.recipes.dotnet.support import find_configuration, why_unsupported_config
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Run
from perftriage.core.settings.load import load_settings


def places(commits):
    return [Run(0, at, commit) for at, commit in enumerate(commits)]


def output(times, started, first=1, seconds=1):
    row = {"IterationMode": "Workload", "IterationStage": "Result", "Operations": 1}
    rows = [{**row, "LaunchIndex": at, "Nanoseconds": t} for at, t in enumerate(times, first)]
    entry = {"FullName": "A.One", "Statistics": {"Mean": 1}, "Measurements": rows}
    entry["Memory"] = {"BytesAllocatedPerOperation": 24}
    starts = [[["A.dll", "0"], at, at * seconds] for at in range(started)]
    files = {
        "results/A-report-full.json": json.dumps({"Benchmarks": [entry]}),
        "results/starts.json": "\n".join(map(json.dumps, [*starts, [[], 0, started * seconds]])),
    }
    return Output(0, seconds=90, files={name: text.encode() for name, text in files.items()})


@pytest.mark.parametrize(
    ("order", "allocated", "launches"),
    [("abbaab", "", "abbaa b"), ("abbaab", "ab", "abbaab"), ("abccab", "ab", "abcc ab")],
)
def test_a_round_is_cut_only_where_a_side_needs_its_allocations(order, allocated, launches):
    parts = cut_round(places(order), {(commit, False) for commit in allocated})
    assert " ".join("".join(run.commit for run in part) for part in parts) == launches


def test_each_process_is_a_run_and_only_the_last_has_the_allocations():
    runs = read_runs(places("aba"), output([5, 7, 6], 3), "A.One", (), 60)
    assert [(run.commit, run.value) for run in runs] == [("a", 5), ("b", 7), ("a", 6)]
    assert [run.allocation and run.allocation.bytes for run in runs] == [None, None, 24]
    assert sum(run.seconds for run in runs) == pytest.approx(90)


@pytest.mark.parametrize(("seconds", "timed_out"), [(1, False), (60, True)])
def test_a_failure_is_the_next_runs_and_the_rest_are_left_to_be_asked_again(seconds, timed_out):
    good, bad = read_runs(places("abab"), output([5], 2, seconds=seconds), "A.One", (), 60)
    assert (good.value, good.allocation) == (5, None)
    assert (bad.commit, bad.value, bad.timed_out) == ("b", None, timed_out) and bad.problem


@pytest.mark.parametrize(
    "odd",
    [output([5, 7], 0), output([5, 7], 2, first=0), output([5, 7, 6], 3), output([], 2)],
    ids=["not by the dispatcher", "numbered from 0", "too many", "only a mean"],
)
def test_samples_that_cannot_be_placed_are_refused(odd):
    with pytest.raises(UnmeasurableError, match="does not match"):
        read_runs(places("ab"), odd, "A.One", (), 60)


def dotnet(tmp_path, text=""):
    (tmp_path / "config.toml").write_text(text)
    return load_settings(tmp_path / "config.toml").lab.dotnet


def filed(options):
    return Config(options=tuple(tuple(option.split(":")) for option in options.split()))


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("RunKind:micro", "coreclr"),
        ("LLVM:false MonoAOT:false MonoInterpreter:false RunKind:micro_mono", "mono"),
        ("LLVM:False MonoAOT:False MonoInterpreter:True RunKind:micro_mono", "mono-interpreter"),
        ("RunKind:sve", "sve"),
        ("ExperimentName:runtimeasync RunKind:micro", "runtime-async"),
        ("PGOType:nodynamicpgo RunKind:micro", "no-dynamic-pgo"),
        ("R2RType:nor2r RunKind:micro", "no-r2r"),
    ],
)
def test_the_labs_options_choose_a_configuration(tmp_path, options, name):
    config = filed(f"CompilationMode:tiered {options}")
    assert find_configuration(dotnet(tmp_path), config)[0] == name


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("LLVM:true MonoAOT:true RunKind:micro_mono", "AOT compiler"),
        ("AOT:true CompilationMode:wasm RunKind:micro", "JavaScript engine"),
        ("R2RType:r2r_interpreter", "crossgen2"),
        ("R2RType:nor2r PGOType:nodynamicpgo", "no entry"),
    ],
)
def test_the_rest_is_unsupported_with_the_reason(tmp_path, options, reason):
    assert reason in why_unsupported_config(dotnet(tmp_path), filed(options))


def test_a_user_adds_a_configuration(tmp_path):
    entry = '[lab.dotnet.configurations.mine]\nvariables = { DOTNET_JitOptRepeat = "*" }\n'
    own = dotnet(tmp_path, entry + 'options = { ExperimentName = "jitoptrepeat" }')
    assert find_configuration(own, filed("ExperimentName:jitoptrepeat"))[0] == "mine"
    assert find_configuration(own, filed("RunKind:sve"))[0] == "sve"
    with pytest.raises(SettingsError, match="options"):
        dotnet(tmp_path, entry)
