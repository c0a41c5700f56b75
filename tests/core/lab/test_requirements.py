"""What the settings allow, and what `doctor` makes of them."""

import httpx
import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.doctor import check_lab
from perftriage.core.errors import SettingsError
from perftriage.core.home import Home
from perftriage.core.lab.recipes.dotnet import kind
from perftriage.core.lab.requirements import suitable_host, why_unmeasurable
from perftriage.core.model.filing import Config
from perftriage.core.settings.load import load_settings
from tests.support.helix import QUEUE

PLAIN = (("CompilationMode", "tiered"), ("RunKind", "micro"), ("MonoAOT", "false"))
AMPERE = Config("ubuntu 22.04", "arm64", "AmpereUbuntu", PLAIN)
TIGER = Config("ubuntu 22.04", "x64", "TigerUbuntu", PLAIN)
WASM = Config("ubuntu 22.04", "x64", options=(("CompilationMode", "wasm"),))
QUEUES = 'hosts.c.helix_queue = "CobaltAzureLinux"\nhosts.a.helix_queue = "Ubuntu.2204.Arm64.Perf"'


@pytest.fixture
def settings(home_dir, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")

    def load(text):
        (home_dir / "config.toml").write_text(text)
        return load_settings(home_dir / "config.toml")

    return load


@pytest.mark.parametrize(
    ("text", "config", "reason"),
    [
        ("", TIGER, ""),
        ("", AMPERE, "No host is Linux/arm64"),
        ("", WASM, "cannot run CompilationMode:wasm"),
        ("", Config("Windows 10.0.22621", "x64"), "cannot run Windows"),
        ('hosts.v.helix_queue = "ViperUbuntu"', AMPERE, "No host is Linux/arm64"),
        (QUEUES, AMPERE, ""),
        ("[hosts.box]", AMPERE, ""),
        ('lab.run = "true"\ncode.clone = "."', WASM, ""),
        ('lab.run = "true"', TIGER, "Set [code] clone"),
        ('lab.recipe = "java"', TIGER, "no recipe 'java'"),
        ('profile = "none"', TIGER, "Set [lab] run"),
        ('profile = "none"\nlab.recipe = "dotnet"', TIGER, "Set [lab.dotnet] benchmarks"),
    ],
)
def test_what_can_be_measured(settings, text, config, reason):
    why = why_unmeasurable(settings(text), config)
    assert reason in why and bool(why) == bool(reason)


def test_the_default_host_gives_way_only_when_it_cannot_run_the_test(settings):
    assert suitable_host(settings(QUEUES), TIGER) == "local"
    assert suitable_host(settings(QUEUES), AMPERE) == "a"
    assert suitable_host(settings(f'{QUEUES}\nlab.host = "c"'), AMPERE) == "c"


def test_a_host_is_a_box_or_a_queue(settings):
    with pytest.raises(SettingsError, match="not both"):
        settings('[hosts.a]\nssh = "box"\nhelix_queue = "TigerUbuntu"')


def test_doctor_leaves_an_unused_recipe_alone(home_dir, monkeypatch):
    asked = []
    monkeypatch.setattr(kind, "_check_repository", lambda *what: asked.append(what))
    checks = check_lab(Desk(Home.under(home_dir), transport=httpx.MockTransport(asked.append)))
    assert all(ok for _, ok, _ in checks) and not asked
    assert "not used yet" in checks[0][2]


def test_doctor_checks_the_recipe_and_the_queue(fleet):
    def problems():
        return {name: detail for name, ok, detail in check_lab(fleet.desk()) if not ok}

    fleet.plant(100)
    assert problems() == {}
    assert QUEUE in check_lab(fleet.desk())[-1][2]

    fleet.configure(benchmarks_ref="gone")
    fleet.helix.queues[QUEUE] = ("windows", "AMD64")
    found = problems()
    assert "it has no gone" in found["recipe"] and "needs Linux" in found["host fleet"]

    fleet.configure(build_cache=f"{fleet.cache_url}/elsewhere")
    fleet.helix.queues.clear()
    found = problems()
    assert "lists no builds" in found["recipe"] and "no queue" in found["host fleet"]
