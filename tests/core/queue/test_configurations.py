from types import SimpleNamespace

from perftriage.core.queue.configurations import Configurations

USUAL = "CompilationMode:tiered RunKind:micro"


def row(queue, options=USUAL, platform="Linux/x64"):
    return SimpleNamespace(platform=platform, queue=queue, options=options.replace(" ", "\n"))


def words(*rows):
    configurations = Configurations(rows)
    return [" ".join(configurations.words(one)) for one in rows]


def test_runtimes_and_machines_on_one_platform_are_told_apart():
    mono = "CompilationMode:tiered LLVM:false MonoInterpreter:true RunKind:micro_mono"

    assert words(
        row("ViperUbuntu"),
        row("TigerUbuntu"),
        row("ViperUbuntu", "CompilationMode:wasm RunKind:micro"),
        row("ViperUbuntu", mono),
        row("ViperWindows", platform="Windows/x64"),
    ) == ["Viper", "Tiger", "wasm Viper", "mono Interpreter Viper", ""]


def test_what_the_names_of_queues_share_is_left_out():
    queues = ("Ubuntu.2204.Tiger.Perf", "Ubuntu.2204.Viper.Perf", "Ubuntu.2404.Viper.Perf")

    assert words(*map(row, queues)) == ["2204 Tiger", "2204 Viper", "2404"]


def test_a_switch_that_is_usually_on_shows_when_it_is_off():
    rows = [row("A", "PGO:true"), row("A", "PGO:true"), row("A", "PGO:false Threads:4")]

    assert words(*rows) == ["", "", "no PGO Threads:4"]
