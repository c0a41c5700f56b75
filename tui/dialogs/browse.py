"""Opening an issue's pages in a browser. Where there is none at hand, the address is copied."""

import os
import subprocess
import sys
from collections.abc import Sequence

from perftriage.core.desk.addresses import addresses_of
from perftriage.core.errors import InputError
from perftriage.core.lab.hosts.session import clean_environment
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Blame
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.shell import Shell


def browse(
    shell: Shell,
    issue: Assessment,
    test: TestAssessment | None = None,
    commits: Sequence[Blame] = (),
) -> None:
    found = {one.what: one.url for one in addresses_of(issue, shell.desk.settings, test, commits)}
    if not found:
        raise InputError(f"{issue.label} has no page on GitHub, or at one of [history] origins.")

    def chosen(names: list[str]) -> None:
        url = found[names[0]]
        if _has_browser():
            _open(url)
            shell.say(f"Sent to your browser: {url}")
        else:
            shell.copy(url)

    question = "Open which page?" if _has_browser() else "Copy the address of which page?"
    shell.open(Pick(question, [Choice(what) for what in found], chosen))


def _has_browser() -> bool:
    def is_set(*names: str) -> bool:
        return any(map(os.environ.get, names))

    has_desktop = sys.platform != "linux" or is_set("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return has_desktop and not is_set("SSH_CONNECTION", "SSH_TTY")


def _open(url: str) -> None:
    """In a process without a terminal, so that no browser writes over the console."""
    subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", url],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=clean_environment() | {"TERM": ""},
        start_new_session=True,
    )
