"""How often .NET's real culprits rank high by their titles alone, as after a rate limit.

python -m tests.benchmarks.suspects_by_title DATA_FOLDER

Each commit that the .NET team blamed in `lab-reports` is put among 23 consecutive real commits of
`dotnet-culprits`, five times. The baseline is the same ranker with no title patterns. Labels are
left out, because only the other commits have any.
"""

import json
import random
import re

from msgspec.structs import replace

from perftriage.core.commits.ranking import rank
from perftriage.core.commits.signals import Situation
from perftriage.core.model.commit import Commit
from perftriage.core.model.filing import Config
from tests.benchmarks.data import folder_argument
from tests.benchmarks.suspects import RULES, in_order, show

MONO = (("MonoAOT", "true"), ("RunKind", "micro_mono"))
CONFIGS = {
    "linux-arm64-ampere": Config("ubuntu", "arm64"),
    "linux-x64-tiger": Config("ubuntu", "x64"),
    "windows-x64-tiger": Config("Windows", "x64"),
    "linux-monoaot-ampere": Config("ubuntu", "arm64", options=MONO),
}
COMMITS = "dotnet-culprits/runtime-commits.jsonl"
REPORTS = {name: f"lab-reports/{name}_regression_report.md" for name in CONFIGS}
BY_PATHS = replace(
    RULES,
    areas=tuple(replace(area, title="") for area in RULES.areas),
    scopes=tuple(replace(scope, title="") for scope in RULES.scopes),
)


def blamed(report, config):
    for section in report.read_text().split("\n## ")[1:]:
        heading = re.match(r"\d+\. (\w{7,40}) - (.*)", section)
        tests = re.findall(r"(?m)^\| (.+?) \| \[Link", section)
        if heading and tests:
            yield Commit(*heading.groups()), Situation(tests[0], "", config, tuple(tests[1:]))


def place(culprit, others, situation, rules):
    own, *scores = in_order(rank([culprit, *others], situation, rules))
    return sum(s > own for s in scores) + 1 + sum(s == own for s in scores) / 2


def main(data):
    lines = (data / COMMITS).read_text().splitlines()
    commits = [Commit(row["sha"], row["title"]) for row in map(json.loads, lines)]
    rng, trials = random.Random(0), {}
    for name, config in CONFIGS.items():
        trials[name] = [
            (culprit, commits[start : start + 23], situation)
            for culprit, situation in blamed(data / REPORTS[name], config)
            for start in rng.sample(range(len(commits) - 23), 5)
        ]
    trials["all"] = [trial for own in trials.values() for trial in own]
    print(f"{'':<52}{'first':>6}{'top 3':>7}{'median':>8}{'cases':>7}")
    for name, own in trials.items():
        show(f"{name}, without title patterns", [place(*trial, BY_PATHS) for trial in own])
        show(f"{name}, with them", [place(*trial, RULES) for trial in own])


if __name__ == "__main__":
    main(folder_argument(COMMITS, *REPORTS.values()))
