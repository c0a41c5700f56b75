"""`perftriage judge`: verdicts on bare series, as JSON Lines."""

import argparse

from perftriage.core.desk.judge import BadLine, judge_file
from perftriage.core.errors import InputError
from perftriage.core.home import Home
from perftriage.core.settings.load import load_settings
from perftriage.tui.cli.output import say_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="JSON Lines of {id, values, alert_index?, higher_is_better?}, plain or gzipped; "
        "- reads standard input",
    )


def run(args: argparse.Namespace) -> int:
    status = 0
    risk = load_settings(Home.locate().config).actions.closable_chance
    for result in judge_file(args.file, risk):
        if isinstance(result, BadLine):
            warn(f"perftriage: {args.file}, line {result.number}: {result.problem}")
            status = InputError.exit_status
            continue
        judgement = result.judgement
        line = {
            "id": result.id,
            "verdict": judgement.verdict,
            "score": judgement.score,
            "chance": judgement.chance,
            "steps": judgement.steps,
        }
        say_json(line, compact=True)
    return status
