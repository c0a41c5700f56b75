"""Reading what BenchmarkDotNet's programs and scripts print, and choosing a configuration."""

import pytest

from perftriage.core.errors import SettingsError
from perftriage.core.lab.protocols import UnmeasurableError
from perftriage.core.lab.recipes.dotnet.failures import of_setup
from perftriage.core.lab.recipes.dotnet.launch import Process, measured, sample_of
from perftriage.core.lab.recipes.dotnet.support import find_configuration, why_unsupported_config
from perftriage.core.model.filing import Config
from perftriage.core.settings.load import load_settings

FINISHED = """// BeforeActualRun
WorkloadActual   1: 1000 op, 9900000.00 ns, 9.9000 us/op
WorkloadExtra    1: 1000 op, 7700000.00 ns, 7.7000 us/op
WorkloadResult   1: 1000 op, 2000000.00 ns, 2.0000 us/op
WorkloadResult   2: 1000 op, 3000500.00 ns, 3.0005 us/op
// GC:  1 0 0 24010 1000

// AfterAll
"""


def test_a_sample_is_the_mean_of_the_results_even_if_the_process_crashes_on_its_way_out():
    reading = measured(Process("A.One", -11, FINISHED))
    assert (reading.value, reading.allocation.bytes) == (2500.25, 24)
    assert measured(Process("A.One", 0, FINISHED.replace("24010", "?"))).allocation is None


@pytest.mark.parametrize(
    ("status", "output", "problem", "final"),
    [
        (None, "WorkloadPilot 1: 1 op", "the run timed out after 60s", True),
        (-9, FINISHED.partition("WorkloadResult   2")[0], "was ended by SIGKILL", False),
        (0, FINISHED.replace("Result   1", "Result   7"), "gave no results", False),
        (-6, "Stack overflow.\n   at A.One()\n", r"SIGABRT \(Stack overflow\)", False),
        (0, "// ERROR: A.One is not optimized.\n// AfterAll", "refused it .A.One is not", True),
        (2, "libcoreclr.so: cannot open\n", r"status 2 \(libcoreclr.so: cannot open\)", False),
        (
            255,
            "System.Reflection.TargetInvocationException: It threw.\n"
            " ---> System.IO.IOException: No data.\n   at A.One()\n// AfterAll\n",
            "the benchmark threw System.IO.IOException: No data$",
            False,
        ),
    ],
)
def test_a_process_without_whole_results_says_why(status, output, problem, final):
    with pytest.raises(UnmeasurableError, match=problem) as raised:
        sample_of(Process("A.One", status, output), 60)
    assert raised.value.final == final


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (
            "/src/Cart.cs(8,14): error CS0234: No type 'Tests' [/src/Micro.csproj]\nBuild FAILED.",
            "the build failed (Cart.cs(8,14): error CS0234: No type 'Tests')",
        ),
        (
            "/src/Micro.csproj : error NU1301: Unable to load the index.",
            "the build failed (Micro.csproj : error NU1301: Unable to load the index)",
        ),
        (
            "// Validating benchmarks:\n//    * Assembly is located in temp.\n\n"
            "// Benchmark A.One: Job\n//    * Method `One` is static.",
            "BenchmarkDotNet refused it (Method `One` is static)",
        ),
        (
            "//    * Assembly is located in temp.\n// ***** BenchmarkRunner: Start   *****\n"
            "// Build Error: The build timed out.",
            "The build timed out",
        ),
        (
            "Unhandled exception. Shop.OddException: No.",
            "the harness crashed with Shop.OddException: No",
        ),
        (
            "fatal: couldn't find remote ref gone\nfatal: the remote end hung up",
            "couldn't find remote ref gone",
        ),
        (
            "Exception: could not download the installer",
            "Exception: could not download the installer",
        ),
        ("", "it printed no reason"),
    ],
)
def test_the_cause_of_a_failed_set_up_is_found_above_the_scripts_last_words(printed, cause):
    lines = (*printed.splitlines(), "$ popd", "Skipping upload of artifacts to Helix.")
    log = "".join(f"[2026/01/02 03:04:05][INFO] {line}\n" for line in lines)
    traceback = "Traceback (most recent call last):\n  File\nsubprocess.CalledProcessError: Command"
    assert of_setup(log + traceback) == cause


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
