"""sync, list, report, open and doctor, and what each says about bad input."""

import subprocess
import sys

import pytest

from tests.support.github import RateLimits
from tests.support.world import REPO, values


def one_line(outcome, status, *words):
    assert outcome.status == status
    assert len(outcome.err.strip().splitlines()) == 1, outcome.err
    for word in words:
        assert word in outcome.err


def test_sync_then_list_and_report_work_offline(served_world, cli):
    step = served_world.file({"Shop.Cart.Add": values("step")})
    served_world.file({"Zoo.Keeper.Feed": values("spike")}, arch="arm64")
    assert cli("sync", "--json").json["issues"] == 2
    served_world.offline = True

    listed = cli("list", "--json").json

    assert [(row["verdict"], row["rule"]) for row in listed] == [
        ("regression", "R8_wait"),
        ("noise", "R1_noise"),
    ]
    assert listed[0]["event"] != listed[1]["event"]
    assert "Linux/x64" not in cli("list", "arch:arm64").out
    assert cli("list", "--json", "--", "-verdict:noise").json == listed[:1]
    assert cli("--json", "list", "--", "-verdict:noise").json == listed[:1]
    address = f"https://github.invalid/{REPO}/issues/{step.number}#issuecomment-1"
    assert cli("report", address, "--json").json["regressions"][0]["test"] == "Shop.Cart.Add"


def test_an_address_in_another_case_names_the_same_issue(served_world, cli):
    ref = served_world.file({"Shop.Cart.Add": values("step")})

    [plan] = cli("plan", f"https://x.invalid/{REPO.title()}/issues/{ref.number}", "--json").json

    assert plan["key"] == str(ref)


def test_report_fetches_an_issue_that_was_never_synced(served_world, cli):
    ref = served_world.file({"Shop.Cart.Add": values("spike")})

    assert cli("report", ref.number, "--json").json["regressions"][0]["verdict"] == "noise"


def test_the_token_goes_to_the_api_alone_and_into_no_file(served_world, cli, home_dir):
    served_world.file({"Shop.Cart.Add": values("step")})

    cli("sync")

    assert served_world.page_requests
    assert not any("authorization" in request.headers for request in served_world.page_requests)
    ours = [path for path in home_dir.rglob("*") if path.is_file() and "github" not in path.name]
    assert not any(b"world-token" in path.read_bytes() for path in ours)


def test_reading_needs_no_token(served_world, cli, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    ref = served_world.file({"Shop.Cart.Add": values("spike")})

    assert cli("sync").status == 0
    one_line(cli("approve", ref.number, "--yes"), 1, "GH_TOKEN")


def test_service_trouble_is_one_line(served_world, cli):
    one_line(cli("--repo", "demo/missing", "sync"), 1, "demo/missing")
    served_world.github.set_token("world-token", None)
    one_line(cli("sync"), 1, "token")
    served_world.offline = True
    one_line(cli("sync"), 1, "127.0.0.1")


def test_a_rate_limit_is_one_line(served_world, cli):
    served_world.github.set_limits(RateLimits(requests_per_hour=0))

    one_line(cli("sync"), 1, "rate limit")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[github]\nwrites_per_minute = "many"', "github.writes_per_minute"),
        ("[github]\nwrites_per_hour = 0", "github.writes_per_hour"),
        ('[github]\nisues = "a/b"', "github.isues"),
        ('[github]\nissues = "no slash"', "github.issues"),
        ("[github]\nissues = a/b", "issues"),
        ('[history]\norigins = "https://lab.invalid"', "history.origins"),
        ('profile = "java"', "profile"),
        ("x = " + "[" * 5000, "nested"),
    ],
)
def test_a_broken_setting_is_named(cli, home_dir, text, named):
    (home_dir / "config.toml").write_text(text)

    one_line(cli("list"), 2, "config.toml", named)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_settings_read_the_same_however_they_were_saved(served_world, cli, encoding):
    served_world.file({"Shop.Cart.Add": values("step")})
    config = served_world.home.config
    config.write_bytes(("# café\n" + config.read_text()).replace("\n", "\r\n").encode(encoding))

    assert cli("sync", "--json").json["issues"] == 1


def test_bad_usage_is_one_line(cli, tmp_path):
    chat = tmp_path / "chat.txt"
    chat.write_text("Why are flame graphs so wobbly?\n")

    one_line(cli("frobnicate"), 2, "frobnicate")
    one_line(cli("list", "colour:red"), 2, "colour")
    one_line(cli("--repo", "nonsense", "list"), 2, "--repo")
    one_line(cli("report", chat), 2, "chat.txt")
    one_line(cli("open", chat), 2, "chat.txt")
    one_line(cli("report", tmp_path / "gone.txt"), 2, "gone.txt")


def test_doctor_prints_the_paths_and_fails_for_a_bad_clone(served_world, cli, home_dir, tmp_path):
    healthy = cli("doctor")
    assert healthy.status == 0, healthy.out
    assert str(home_dir / "journal.sqlite") in healthy.out
    assert "demo-triager" in healthy.out

    served_world.configure(f'[code]\nclone = "{tmp_path}"\n', served_world.origin)
    checks = cli("doctor", "--json").json["checks"]

    assert [check["name"] for check in checks if not check["ok"]] == ["clone"]


def test_doctor_says_when_git_is_missing(served_world, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "git is not on PATH" in cli("doctor").out


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"textual", "numpy", "scipy", "git", "httpx"}),
        (["list"], {"textual", "numpy", "scipy", "git", "httpx"}),
        (["report", "1"], {"textual", "scipy", "git"}),
    ],
)
def test_commands_import_only_what_they_need(served_world, cli, arguments, unwanted):
    served_world.file({"Shop.Cart.Add": values("step")})
    cli("sync")
    script = (
        "import atexit, sys; from perftriage.tui.cli import main\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        f"sys.exit(main({arguments}))"
    )

    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, check=True)

    assert not unwanted & set(done.stderr.decode().split())
