"""Opening an issue's pages."""

import pytest
from msgspec.structs import replace

from perftriage.core.desk.addresses import addresses_of, web_root
from perftriage.core.desk.issues.stored import assessment_of
from tests.support.console import console
from tests.support.lab import wait_for
from tests.support.world import ORIGIN, REPO, values


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.hub.invalid/", "https://hub.invalid"),
        ("https://api.hub.invalid/api/v3", "https://api.hub.invalid"),
    ],
)
def test_the_site_follows_from_the_api(api, site):
    assert web_root(api) == site


@pytest.mark.parametrize(
    "link", ["https://elsewhere.invalid/a", "file:///a", "-x", "https://me@world.invalid/a", ""]
)
def test_an_address_in_an_issue_is_offered_only_on_the_lab_s_sites(world, link):
    ref = world.file({"Shop.Cart.Add": values("step")})
    world.sync()
    issue = assessment_of(world.desk(), str(ref))
    test = replace(issue.tests[0], filed=replace(issue.tests[0].filed, history_url=link))

    found = addresses_of(replace(issue, url=link), world.desk().settings, test)

    assert [one.url for one in found] == [f"{ORIGIN}/{REPO}/issues/1"]


@pytest.mark.anyio
async def test_a_key_opens_a_page_or_copies_its_address_over_ssh(world, tmp_path, monkeypatch):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" >{opened}.new && mv {opened}.new {opened}\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    monkeypatch.delenv("SSH_TTY", raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "1")
    world.file({"Shop.Cart.Add": values("step")})
    world.sync()
    async with console(world.desk()) as screen:
        await screen.press("ctrl+o", "enter")
        assert screen.app.clipboard == f"{ORIGIN}/{REPO}/issues/1" and not opened.exists()

        monkeypatch.delenv("SSH_CONNECTION")
        await screen.press("ctrl+o", *"chart", "enter")
        wait_for(opened.exists)
    assert opened.read_text().startswith(f"{ORIGIN}/reports/")
