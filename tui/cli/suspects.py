"""`perftriage suspects`: a range's commits, the likeliest culprit first."""

import argparse
from pathlib import Path

from perftriage.core.commits.clone import Clone, fetch_missing
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.triage.suspects import fetch_into_clone, fetch_ranking, rank_clone
from perftriage.core.errors import InputError
from perftriage.core.model.commit import RankedCommit, Ranking
from perftriage.core.model.filing import CommitRange
from perftriage.core.text import counted, one_line
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issue", metavar="ISSUE", nargs="?", help="a number, a URL or a saved file")
    parser.add_argument("--clone", metavar="DIR", help="rank a range of this clone instead")
    parser.add_argument("--good", metavar="REV", help="the commit before the change")
    parser.add_argument("--bad", metavar="REV", help="a commit that has the change")
    parser.add_argument("--test", metavar="NAME", help="the benchmark; an issue's worst by default")
    parser.add_argument("--fetch", action="store_true", help="first fetch what the clone lacks")


def run(args: argparse.Namespace) -> int:
    own_range = (args.clone, args.good, args.bad)
    if any(own_range) if args.issue else not all((*own_range, args.test)):
        raise InputError("Give an ISSUE, or else all of --clone, --good, --bad and --test.")
    ranking = _of_issue(args) if args.issue else _of_clone(args)
    for note in ranking.notes:
        warn(note)
    if args.json:
        say_json([_document(candidate) for candidate in ranking.candidates])
        for line in (ranking.advice, *ranking.outside):
            warn(line)
    else:
        _show(ranking)
    return 0


def _of_issue(args: argparse.Namespace) -> Ranking:
    desk = open_desk(args)
    assessment = fetch_assessment(desk, args.issue)
    if args.fetch:
        fetch_into_clone(desk, assessment, args.test)
    return fetch_ranking(desk, assessment, args.test)


def _of_clone(args: argparse.Namespace) -> Ranking:
    desk = open_desk(args)
    clone, span = Clone(Path(args.clone).expanduser()), CommitRange(args.good, args.bad)
    if args.fetch:
        fetch_missing(clone, span)
    return rank_clone(desk, clone, span, args.test)


def _document(candidate: RankedCommit) -> dict[str, object]:
    commit = candidate.commit
    return {
        "sha": commit.sha,
        "title": commit.title,
        "score": candidate.score,
        "reasons": candidate.reasons,
        "standing": candidate.standing.value,
        "relevance": candidate.relevance.value,
        "areas": candidate.areas,
        "author": commit.author,
        "pull": commit.pull,
    }


def _show(ranking: Ranking) -> None:
    say(one_line(f"{counted(len(ranking.candidates), 'commit')} for {ranking.tests[0]}"))
    say(ranking.advice)
    if usual := ranking.usual_mark:
        say(f"Unless marked: {usual}.")
    say()
    for number, candidate in enumerate(ranking.candidates, 1):
        commit = candidate.commit
        mark = "" if candidate.mark == usual else candidate.mark
        say(f"{number:>3} {commit.sha[:10]} {mark:<11} {one_line(commit.title)}")
        say(f"{'':>15}{one_line('; '.join(candidate.reasons))}")
    if ranking.outside:
        say("\nOutside the range:")
        for line in ranking.outside:
            say(f"  {one_line(line)}")
