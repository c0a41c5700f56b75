"""The sandbox, measured by a command that a busy machine cannot disturb."""

import json

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.resolve import fetch_assessment
from tests.support.demo import demo_home


def read_knob(plant):
    """Prints the constant from which the sandbox's benchmark takes its amount of work."""
    return f"sed -n 's/.* {plant.file.knob} = \\([0-9]*\\);/\\1 ns/p' {plant.file.path}"


def demo_with_issue(lab, plant, run=None):
    """The demo's desk, with one issue of this plant stored."""
    home = demo_home(lab.home)
    settings = home.config.read_text().partition("[lab]")[0]
    command = json.dumps(run or read_knob(plant))
    home.config.write_text(f"{settings}[lab]\nrun = {command}\nplatforms = ['*']\n")
    lab.home = home.data_dir
    desk = Desk(home)
    issues = desk.github.issue_pages(desk.settings.github.issues)
    number = min(
        issue.number
        for page in issues
        for issue in page
        if "Linux/arm64" in issue.title and plant.file.benchmarks[0] in issue.body
    )
    return desk, fetch_assessment(desk, str(number))
