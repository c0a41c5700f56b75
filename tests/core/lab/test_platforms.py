import msgspec
import pytest

from perftriage.core.lab.platforms import covers, hosts_for, hosts_to_ask, why_no_host
from perftriage.core.model.filing import Config
from perftriage.core.settings import Settings

ARM = Config("ubuntu 22.04", "arm64", "AmpereUbuntu", (("RunKind", "micro"),))
MONO = Config("ubuntu 22.04", "arm64", "AmpereUbuntu", (("RunKind", "micro_mono"),))
WINDOWS = Config("Windows 10", "x64", "ViperWindows")


def settings(box=None, **lab):
    lab = {"run": "bench", "host": "box", **lab}
    tables = {"lab": lab, "hosts": {"box": box or {}}, "code": {"clone": "clone"}}
    return msgspec.convert(tables, Settings)


def test_by_default_a_host_covers_its_own_platform_without_special_options():
    spoken = [covers(settings(), "box", one, "Linux/arm64") for one in (ARM, MONO, WINDOWS)]
    assert spoken == [True, False, False]
    assert "RunKind:micro_mono" in why_no_host(settings(), MONO, {"box": "Linux/arm64"})


def test_an_ssh_host_must_say_what_it_is_but_a_queue_is_known_by_its_name():
    assert (hosts_to_ask(settings()), hosts_for(settings(), ARM, {})) == (["box"], [])
    fleet = settings({"helix_queue": "Ubuntu.2204.Arm64.Perf"})
    assert (hosts_to_ask(fleet), hosts_for(fleet, ARM)) == ([], ["box"])


@pytest.mark.parametrize("pattern", ["linux/arm64", "Ampere*", "*RunKind:micro"])
def test_a_hosts_own_patterns_replace_the_labs(pattern):
    chosen = settings({"platforms": [pattern]}, platforms=["*"])
    assert (hosts_for(chosen, ARM), hosts_for(chosen, WINDOWS)) == (["box"], [])
    assert why_no_host(settings(platforms=["*"]), WINDOWS) == ""


def test_no_pattern_makes_a_recipe_cover_what_it_cannot_build():
    assert not covers(settings(run="", recipe="dotnet", platforms=["*"]), "box", MONO)


def test_the_recipe_covers_the_configurations_in_its_table_and_own_commands_do_not():
    lab = {"recipe": "dotnet", "dotnet": {"configurations": {"m": {"options": dict(MONO.options)}}}}
    assert covers(settings(run="", **lab), "box", MONO, "Linux/arm64")
    assert not covers(settings(run="", **lab), "box", MONO, "Linux/x64")
    assert not covers(settings(**lab), "box", MONO, "Linux/arm64")


def test_a_go_package_is_no_special_option():
    config = Config("Linux", "x64", options=(("Package", "shop"), ("Procs", "8")))
    assert covers(settings(), "box", config, "Linux/x64")
