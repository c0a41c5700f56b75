import pytest

from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Measured, Revision
from perftriage.tui.screens import code_view
from perftriage.tui.screens.issue import commits_tab as commits_pane
from tests.support.console import console
from tests.support.history_builder import HistoryBuilder, git
from tests.support.runtime_repository import ARCHIVE, Server, file_issue, lines, open_desk

pytestmark = pytest.mark.anyio


@pytest.fixture
def big(tmp_path, home_dir, clock):
    history = HistoryBuilder(tmp_path / "big")
    history.commit("Start", {"lib/a.c": lines(60), "lib/old.c": lines(40, "kept")})
    files = {
        "lib/a.c": lines(60).replace("step(3)", "first(3)").replace("step(50)", "second(50)"),
        "lib/archive.c": lines(20_000) + " " * 150 + "needle [/x] \x1b[2J\n",
        "lib/logo.bin": b"\0\1",
        "lib/new.c": lines(40, "kept"),
        "lib/old.c": None,
    }
    history.commit("Grow", files)
    span = CommitRange(*history.write())
    desk = open_desk(home_dir, clock, Server(history.folder), history.folder)
    file_issue(desk, span, ARCHIVE)
    return desk


async def test_the_likeliest_commit_comes_first_with_its_reasons(api_desk, runtime):
    file_issue(api_desk, runtime.range, ARCHIVE)
    async with console(api_desk, (100, 40)) as ui:
        await ui.open_issue(1, "Commits")
        assert "Keep attributes in step" in ui.cursor_line
        assert "A guess" in ui.text
        assert "#106 · Demo Dev" in ui.text
        assert "Header.cs" in ui.line_with("●")
        await ui.until("+ public class LongNameRecord")
        assert "unmarked: unrelated" in ui.line_with("affects")
        assert "unrelated" not in ui.line_with("Run [/x] nightly ␛[31m")
        await ui.press("i")
        assert "demo-tar-dev" in ui.line_with("Owners")
        await ui.press("escape", "s", "g")
        assert "by date" in ui.text
        assert "Explain tar entries" in ui.cursor_line
        assert "LongNameRecord" not in ui.text and "@@" in ui.text


async def test_ruling_out_and_confirming(desk, runtime):
    issue = file_issue(desk, runtime.range, ARCHIVE)
    async with console(desk, (80, 40)) as ui:
        await ui.open_issue(1, "Commits")
        await ui.press("X", "enter")
        await ui.until("cleared")
        assert "Drop the hand-written" in ui.cursor_line
        await ui.press("enter", "C", "enter")
        assert "Owners: demo-helper-dev" in ui.text
        await ui.press("escape")
        await ui.until(lambda: "confirmed" in ui.cursor_line)
    (culprit,) = assessment_of(desk, issue.key).tests[0].culprits
    assert culprit.commit.sha == runtime.sha["helper"]


async def test_values_the_source_and_verifying(desk, runtime, monkeypatch):
    sha = runtime.sha["tar"]
    values = {sha: Measured(Revision(sha, ""), (1400.0, 1500.0, 1900.0), "ns")}
    monkeypatch.setattr(commits_pane, "measured_values", lambda *_: values)
    file_issue(desk, runtime.range, ARCHIVE)
    async with console(desk) as ui:
        await ui.open_issue(1, "Commits")
        assert "1.50 μs" in ui.cursor_line
        await ui.press("B")
        await ui.until(lambda: "WriteLongEntry()" in ui.cursor_line)
        await ui.press("escape", "V")
        assert f"{sha[:7]} against its parent" in ui.text


async def test_moving_through_a_long_diff_draws_only_what_is_in_view(big, monkeypatch):
    drawn, draw = [], code_view.draw_row
    monkeypatch.setattr(code_view, "draw_row", lambda *a: drawn.append(a) or draw(*a))
    async with console(big) as ui:
        await ui.open_issue(1, "Commits")
        await ui.press("enter")
        assert "lib/archive.c" in ui.line_with("file 1 of 4")
        await ui.press("/", *"NEEDLE", "enter")
        assert "needle [/x] ␛[2J" in ui.cursor_line
        await ui.press("h", "h", "h", "h", "h", "h", "h", "]", "}", "}")
        assert ui.cursor_line.split()[1:3] == ["@@", "-48,7"]
        assert ui.line_with("second(50)").split()[:2] == ["51", "+"]
        await ui.press("f", *"new.c", "enter")
        assert "Renamed from lib/old.c" in ui.text
        await ui.press("[")
        assert "binary" in ui.cursor_line
        await ui.press("/", *"absent", "enter")
        assert "No line holds 'absent'" in ui.text
    assert len(drawn) < 500


async def test_a_shallow_clone_is_fetched_on_request(runtime, server, tmp_path, home_dir, clock):
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{runtime.folder}", "shallow")
    desk = open_desk(home_dir, clock, server, tmp_path / "shallow")
    file_issue(desk, runtime.range, ARCHIVE)
    server.go_offline()
    async with console(desk) as ui:
        await ui.open_issue(1, "Commits")
        assert "F fetches and tries again" in ui.prose
        await ui.press("enter")
        assert "no commit here" in ui.text
        await ui.press("F")
        assert "Keep attributes in step" in ui.cursor_line
