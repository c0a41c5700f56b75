"""A test on the lab's other configurations, and the share of them that the hosts cover."""

import httpx
import pytest

from perftriage.core.analysis.elsewhere import judge_elsewhere, steps_alike
from perftriage.core.clock import HOUR
from perftriage.core.desk.doctor import checks
from perftriage.core.desk.investigation.coverage import QueueCoverage
from perftriage.core.desk.issues.elsewhere import fetch_elsewhere, filed_elsewhere
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.history.pages.addresses import beside
from perftriage.core.model.filing import Config
from perftriage.core.model.series import Series
from tests.support.console import console
from tests.support.world import FILED, REPO, sha, values

ADD, KEY = "Shop.Basket<Int32>.Add(Path: a/b %)", f"{REPO}#1"
FLAT = values("spike", before=90, later=0, seed=3)


def on(arch):
    return Config("ubuntu 22.04", arch, "DemoQueue")


@pytest.fixture
def lab(world):
    """The test is filed on x64 alone. Other tests show that the lab has three more machines."""
    world.file({ADD: values("step")})
    for arch in ("arm64", "x86", "riscv"):
        world.file({f"Mail.Inbox.Sort{arch}": values("spike")}, arch=arch)
    world.publish(ADD, values("step", seed=1), on("arm64"))
    world.publish(ADD, FLAT, on("x86"))
    world.sync()
    return world


def filed_test(world):
    return assessment_of(world.desk(), KEY).tests[0]


@pytest.mark.anyio
async def test_a_key_shows_where_it_steps_alike_and_where_it_has_no_page(lab):
    async with console(lab.desk()) as user:
        await user.open_issue(1)
        await user.press("o")
        await user.until("it steps alike on Linux/arm64.")
        assert "Linux/arm64" in user.line_with("regression  unfiled")
        assert "Linux/x86" in user.line_with("noise       unfiled")
        assert "No history (HTTP 404): Linux/riscv" in user.text


def test_a_link_to_another_site_is_not_followed(lab):
    lab.origin, asked = "https://other.invalid", lab.page_requests
    lab.file({"Mail.Inbox.Send": values("spike")}, arch="s390")
    lab.sync()
    found = {one.config.arch: one for one in fetch_elsewhere(lab.desk(), KEY, filed_test(lab), [])}
    assert found["s390"].history.brief == "other site"
    assert {request.url.host for request in asked} == {"world.invalid"}


def test_result_files_name_configurations_that_no_issue_does(world, tmp_path):
    rows = (f"{ADD},{sha(n)},{v},ns,ppc64" for n, v in enumerate(values("step", seed=2)))
    (tmp_path / "runs.csv").write_text("\n".join(("test,commit,value,unit,config", *rows)))
    world.configure(f'[history.files]\npaths = ["{tmp_path}/runs.csv"]\n')
    world.file({ADD: values("step")})
    world.sync()
    (found,) = fetch_elsewhere(world.desk(), KEY, filed_test(world), [])
    assert (str(found.config), found.steps_alike) == ("ppc64", True)


@pytest.mark.parametrize(
    ("step_at", "height", "verdict", "is_alike"),
    [(FILED, 1.3, "regression", True), (FILED, 1.08, "regression", False)]
    + [(FILED, 0.7, "improvement", False), (FILED - 25, 1.3, "noise", False)],
)
def test_a_machine_that_runs_other_commits_is_judged_by_date(
    lab, step_at, height, verdict, is_alike
):
    points = tuple(1e3 * v * (height if n >= step_at else 1) for n, v in enumerate(FLAT))
    dates = tuple(lab.began + HOUR * (6 * n - 2) for n in range(len(points)))
    here = filed_test(lab)
    there, _ = judge_elsewhere(here, on("wasm"), Series(points, "ns", dates), 0.08)
    assert (there.verdict, steps_alike(here, there)) == (verdict, is_alike)
    assert judge_elsewhere(here, on("wasm"), Series(points[:50], "ns", dates[:50]), 0.08) is None


def test_an_address_is_made_only_from_a_link_that_ends_in_its_test():
    link = "https://lab.invalid/r/main_x64_ubuntu%2022.04%2fViper/A.B(Size%3a%201).html?counter=T"
    made = httpx.URL(beside(link, "A.B(Size: 1)", "../../C#?"))
    assert made.raw_path == b"/r/main_x64_ubuntu%2022.04/Viper/..%2F..%2FC%23%3F.html?counter=T"
    assert beside(link, "B(Size: 1)", "C") == beside("", "A", "C") == ""


def test_doctor_gives_the_share_of_every_platform_that_is_missing(lab, tmp_path):
    lab.configure(f'run = "true"\nplatforms = ["Linux/x64"]\n[code]\nclone = "{tmp_path}"\n')
    (check,) = (one for one in checks(lab.desk()) if one.name == "coverage")
    assert check.ok and check.detail == (
        "the hosts cover 25% of the queue, 1 of 4 issues. "
        "Missing: Linux/arm64 25%, Linux/riscv 25%, Linux/x86 25%"
    )
    assert str(QueueCoverage(500, {"iOS": 1})).startswith("99% of the queue")
    assert str(QueueCoverage(500, {"iOS": 1})).endswith("iOS <1%")


def test_a_sibling_that_was_filed_late_steps_alike(world):
    early = values("step", later=34, before=FILED - 4)
    world.file({ADD: early})
    world.file({ADD: early}, arch="arm64")
    world.sync()
    (found,) = filed_elsewhere(world.desk(), world.rows().values(), KEY, filed_test(world))
    assert found.steps_alike
