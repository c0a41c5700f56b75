"""How often the ranker puts a measured culprit first, and in its top three.

python -m tests.benchmarks.suspects SUSPECTS.jsonl.gz [CHECKOUT...]

A CHECKOUT is a source tree of one of the projects, for its benchmarks' source.
"""

import gzip
import json
import math
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from msgspec.structs import astuple, replace
from scipy.optimize import minimize
from scipy.special import logsumexp

from perftriage.core.commits.benchmark import code_of, locate
from perftriage.core.commits.clone import Clone
from perftriage.core.commits.messages import make_commit
from perftriage.core.commits.paths import places_of
from perftriage.core.commits.ranking import advise, rank
from perftriage.core.commits.signals import Situation, read_commits
from perftriage.core.desk import Desk
from perftriage.core.desk.triage.suspects import rank_clone
from perftriage.core.home import Home
from perftriage.core.model.commit import Commit, FileChange
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.suspects import Relevance
from perftriage.core.settings.load import load_settings
from tests.benchmarks.data import file_argument
from tests.support.history_builder import HistoryBuilder

RULES = load_settings(Path("no-config.toml")).ranking
RIDGE = 0.1


def symbols_by_file(row):
    """The data lists symbols per commit. Each is put in its largest file of code, or of tests."""
    changes = tuple(FileChange(f["path"], f["added"], f["deleted"]) for f in row["files"])
    places = places_of(Commit("", "", files=changes), RULES)
    symbols = {}
    for symbol in row["symbols"] if places else ():
        kind = "tests" if symbol.lower().startswith("test") else ""
        path = max((p.kind == kind, p.change.lines, p.change.path) for p in places)[2]
        symbols[path] = (*symbols.get(path, ()), symbol)
    return symbols


def commits_of(case):
    commits = []
    for row in case["commits"]:
        made = make_commit(row["sha"], f"{row['title']}\n\n{row['body']}", "", "", 0, ())
        symbols = symbols_by_file(row)
        files = tuple(
            FileChange(f["path"], f["added"], f["deleted"], symbols=symbols.get(f["path"], ()))
            for f in row["files"]
        )
        commits.append(Commit(made.sha, made.title, made.body, pull=made.pull, files=files))
    return commits


def source_text(case, checkouts):
    paths = (checkout / case["benchmark_path"] for checkout in checkouts)
    return next((path.read_text() for path in paths if path.is_file()), "")


def situation_of(case, checkouts):
    source = locate(case["test"], "", source_text(case, checkouts))
    return Situation(case["test"], code_of(source) if source else "")


def place(case, scores):
    """The culprit's rank. Ties count as their middle."""
    own = scores[culprit_index(case)]
    return sum(s > own for s in scores) + (sum(s == own for s in scores) + 1) / 2


def culprit_index(case):
    return [row["sha"] for row in case["commits"]].index(case["culprit"])


def words(text):
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


def documents(case):
    return [
        words(" ".join([r["title"], r["body"], *r["symbols"], *(f["path"] for f in r["files"])]))
        for r in case["commits"]
    ]


def overlap(case):
    return [len(set(words(case["test"])) & set(text)) for text in documents(case)]


def bm25(case, k=1.2, b=0.75):
    texts = [Counter(text) for text in documents(case)]
    usual = sum(text.total() for text in texts) / len(texts)
    scores = [0.0] * len(texts)
    for word in sorted(set(words(case["test"]))):
        holders = sum(word in text for text in texts)
        rarity = math.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
        for at, text in enumerate(texts):
            damping = k * (1 - b + b * text.total() / usual)
            scores[at] += rarity * text[word] * (k + 1) / (text[word] + damping)
    return scores


def in_order(candidates):
    return [c.score for c in sorted(candidates, key=lambda c: c.position)]


def signal_table(case, checkouts):
    readings = read_commits(commits_of(case), situation_of(case, checkouts), RULES)
    table = np.array([astuple(reading.signals) for reading in readings], dtype=float)
    return table, np.array([-30.0 * (r.relevance is Relevance.IRRELEVANT) for r in readings])


def fit(tables, culprits):
    def loss(weights):
        scores = [table @ weights + offset for table, offset in tables]
        misses = sum(logsumexp(s) - s[at] for s, at in zip(scores, culprits, strict=True))
        return misses + RIDGE * weights @ weights

    return minimize(loss, np.zeros(tables[0][0].shape[1])).x


def held_out(cases, checkouts, group):
    """Each case is ranked with weights fitted to the other groups alone."""
    tables = [signal_table(case, checkouts) for case in cases]
    weights = {}
    for name in {case[group] for case in cases}:
        others = [at for at, case in enumerate(cases) if case[group] != name]
        culprits = [culprit_index(cases[at]) for at in others]
        weights[name] = fit([tables[at] for at in others], culprits)
    return [
        place(case, list(table @ weights[case[group]] + offset))
        for case, (table, offset) in zip(cases, tables, strict=True)
    ]


def rebuild(case, folder, checkouts):
    """A repository with the case's messages, paths, sizes and symbols."""
    history = HistoryBuilder(folder)
    source = source_text(case, checkouts)
    history.commit("Start", {case["benchmark_path"]: source} if source else {})
    for number, row in enumerate(case["commits"]):
        symbols, files = symbols_by_file(row), {}
        for file in row["files"]:
            path = file["path"]
            lines = [f"def {name}():" for name in symbols.get(path, ())]
            lines += [f" # {number}"] * max(1, file["added"] + file["deleted"] - len(lines))
            files[path] = history.files.get(path, "") + " #\n" + "\n".join(lines[1:] + lines[:1])
            files[path] += "\n"
        history.commit(f"{row['title']}\n\n{row['body']}", files)
    return history.write()


def through_clone(case, checkouts):
    with tempfile.TemporaryDirectory() as scratch:
        shas = rebuild(case, Path(scratch, "repo"), checkouts)
        desk = Desk(Home.under(Path(scratch, "home")))
        clone, span = Clone(Path(scratch, "repo")), CommitRange(shas[0], shas[-1])
        return in_order(rank_clone(desk, clone, span, case["test"]).candidates)


def by_paths_alone(case, checkouts):
    """All that a clone without blobs can tell."""
    commits = [
        replace(commit, files=tuple(FileChange(file.path) for file in commit.files))
        for commit in commits_of(case)
    ]
    return in_order(rank(commits, situation_of(case, checkouts), RULES))


def show(name, places):
    first, top = (sum(p <= n for p in places) / len(places) for n in (1, 3))
    print(f"{name:<52}{first:>6.0%}{top:>7.0%}{np.median(places):>8.1f}{len(places):>7}")


def main(data, *folders):
    cases = [json.loads(line) for line in gzip.decompress(data.read_bytes()).splitlines()]
    checkouts = [Path(folder) for folder in folders]
    print(f"{'':<52}{'first':>6}{'top 3':>7}{'median':>8}{'cases':>7}")
    show("word overlap", [place(case, overlap(case)) for case in cases])
    show("BM25", [place(case, bm25(case)) for case in cases])
    started = time.process_time()
    rankings = [rank(commits_of(case), situation_of(case, checkouts), RULES) for case in cases]
    spent = time.process_time() - started
    places = [place(case, in_order(r)) for case, r in zip(cases, rankings, strict=True)]
    show("perftriage", places)
    pairs = list(zip(cases, rankings, places, strict=True))
    show("  the surest cases", [p for case, _, p in pairs if case["other_jumps"] <= 2])
    show("  where it says that one stands out", [p for _, r, p in pairs if advise(r)[0]])
    show("  through rebuilt clones", [place(c, through_clone(c, checkouts)) for c in cases])
    show("  without sizes or symbols", [place(c, by_paths_alone(c, checkouts)) for c in cases])
    show("  weights refitted without the case's culprit", held_out(cases, checkouts, "culprit"))
    show("  weights refitted on the other project", held_out(cases, checkouts, "project"))
    print(f"{1000 * spent / len(cases):.0f} ms of CPU a case")


if __name__ == "__main__":
    main(file_argument("suspects.jsonl.gz"), *sys.argv[2:])
