import pytest

from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from tests.support.console import console
from tests.support.world import FILED, REPO, sha, values

pytestmark = pytest.mark.anyio
KEY = f"{REPO}#1"


@pytest.fixture
def desk(world):
    ref = world.file({"Shop.Cart.Add": values("step"), "Shop.Cart.Drop": "<p>Gone</p>"})
    world.file({"Shop.Cart.Add": values("step", seed=1)}, arch="arm64")
    world.github.add_comment(ref, "demo-reader", "Seen on my machine too.")
    world.sync()
    return world.desk()


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_a_row_has_every_figure_or_says_why_not(desk, size):
    classic = assessment_of(desk, KEY).tests[0].judgement.classic

    async with console(desk, size) as screen:
        await screen.open_issue(1)

        figures = f"{classic.mean:.2f} ns {classic.deviation:.2f} ns 60 {classic.z:.2f} 5.0%"
        labelled = f"mean {classic.mean:.2f} ns sd {classic.deviation:.2f} n 60 z {classic.z:.2f}"
        assert (labelled if size == (80, 24) else figures) in screen.prose
        assert "no history" in screen.lines[screen.lines.index(screen.cursor_line) + 1]
        await screen.press("j")
        assert "not understood" in screen.line_with(" → " if size == (80, 24) else "▌")


async def test_the_cursor_reads_points_and_zoom_narrows_the_dates(desk):
    async with console(desk) as screen:
        await screen.open_issue(1)
        assert f"{sha(FILED)[:10]}  compare" in screen.text
        whole = screen.line_with("└")

        await screen.press("h", "<", "+")

        assert sha(FILED - 11)[:10] in screen.text
        assert screen.line_with("└")[:22] != whole[:22]


async def test_histogram_and_other_configurations(desk):
    async with console(desk) as screen:
        await screen.open_issue(1)
        await screen.press("d")
        assert "before│" in screen.text and "n 30│" in screen.text

        await screen.press("o")
        assert "Linux/arm64" in screen.line_with("#2")


async def test_picked_points_become_the_range(desk):
    async with console(desk) as screen:
        await screen.open_issue(1)
        await screen.press("h", "h", "h", "B", "l", "l", "l", "l", "l", "C")

        picked = CommitRange(sha(FILED - 3), sha(FILED + 2))
        assert {test.range for test in assessment_of(desk, KEY).tests} == {picked}

        await screen.press("0")
        assert assessment_of(desk, KEY).tests[0].range == CommitRange(sha(FILED - 1), sha(FILED))


async def test_an_override_keeps_its_note_and_outlives_the_cache(desk, world):
    async with console(desk) as screen:
        await screen.open_issue(1)
        await screen.press("j", "O", *"noise", "enter")
        await screen.press(*"Known flake", "enter")
        assert "noise*" in screen.text
    desk.cache.rebuild()

    world.sync()

    test = assessment_of(world.desk(), KEY).tests[1]
    assert (test.verdict, test.override.note) == (Verdict.NOISE, "Known flake")


async def test_the_thread_shows_comments_and_siblings(desk):
    async with console(desk) as screen:
        await screen.open_issue(1, "Thread")

        assert "Seen on my machine too." in screen.text
        assert "Linux/arm64" in screen.line_with(" #2 ")


async def test_a_person_can_name_an_outside_cause(desk):
    async with console(desk) as screen:
        await screen.open_issue(2, "Actions")
        await screen.press("M", *"The queue got new firmware.", "enter")

        assert "Outside cause" in screen.text


async def test_a_long_remark_does_not_run_into_the_tabs(world):
    world.file({"Shop.Cart.Add": values("spike")})
    world.github.add_comment(
        IssueRef(REPO, 1), "demo-owner", "**Not** noise: see `List<T>` &amp; more. " * 3
    )
    world.sync()
    async with console(world.desk()) as screen:
        await screen.open_issue(1)

        assert "Actions   Thread" in screen.lines[1] and ": Not noise: see" in screen.lines[1]
