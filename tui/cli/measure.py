"""`verify`, `bisect`, `profile` and `disasm`: start a job and follow it."""

import argparse

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.jobs.answers import stage_answer
from perftriage.core.desk.jobs.control import start
from perftriage.core.desk.jobs.fixes import prepare_fix
from perftriage.core.desk.jobs.prepare import prepare_issue, prepare_range
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.errors import InputError
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.model.job import Commands, JobKind, JobSpec, parse_variables
from perftriage.core.model.profile import ProfilerName
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.job_kinds import ON_COMMAND_LINE, check_extras
from perftriage.tui.cli.job_output import follow_to_end, positive
from perftriage.tui.cli.output import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("issue", nargs="?", metavar="ISSUE", help="a number, a URL or a saved file")
    add("--clone", metavar="DIR", help="the git repository; it is only read")
    add("--good", metavar="REV", help="the last commit known to be good")
    add("--bad", metavar="REV", help="the first commit known to be bad")
    add("--build", metavar="CMD", help="builds a private checkout")
    add(
        "--run",
        metavar="CMD",
        help="runs the benchmark once, and prints a number or a tool's results",
    )
    add("--test", metavar="NAME", help="for $PERFTRIAGE_TEST; an issue's clearest by default")
    add("--higher-is-better", action="store_true", help="a fall is the regression")
    reading = parser.add_mutually_exclusive_group().add_argument
    reading("--wall-clock", action="store_true", help="the sample is how long --run takes")
    reading("--result", metavar="PATTERN", help="the sample is in this file, which --run writes")
    reading("--match", metavar="REGEX", help="the sample is the first group of its last match")
    for option, sides in (("--env", "every run"), ("--bad-env", "the bad side's runs")):
        add(option, metavar="NAME=VALUE", action="append", default=[], help=f"sets it in {sides}")
    add("--host", metavar="H", help="a configured host, or any ssh destination")
    add("--max-runs", metavar="N", type=positive, help="the budget of runs")
    add("--detach", action="store_true", help="start the job and return")
    add("--markdown", action="store_true", help="print the result as a comment's text")
    for flag, details in ON_COMMAND_LINE[parser.get_default("command")].options.items():
        add(flag, **details)
    parser.set_defaults(commit=None, annotate=None, export=None, profiler=None, method=None)
    parser.set_defaults(
        into_merges=False, fix=None, stage=False, fail_above=None, result="", match=""
    )


def run(args: argparse.Namespace) -> int:
    check_extras(args, JobKind(args.command))
    if args.markdown and args.json:
        raise InputError("Choose one of --markdown and --json.")
    if args.detach and (args.markdown or args.fail_above is not None):
        raise InputError("--fail-above and --markdown need the result. Drop --detach.")
    if args.stage and (args.detach or not args.issue):
        raise InputError("--stage needs an ISSUE and the result. Name one, and drop --detach.")
    desk = open_desk(args)
    plan = _plan_issue(desk, args) if args.issue else _plan_range(desk, args)
    request = replace(
        plan.request,
        host=args.host or plan.request.host,
        env=parse_variables(args.env),
        bad_env=parse_variables(args.bad_env),
        methods=tuple(args.method or ()),
        profiler=args.profiler and ProfilerName(args.profiler),
        higher_is_better=plan.request.higher_is_better if args.issue else args.higher_is_better,
        prints_score=bool(args.issue and args.higher_is_better),
        fail_above=args.fail_above,
    )
    if args.into_merges and not request.clone:
        raise InputError("--into-merges needs a clone. Pass --clone, or set clone under [code].")
    spec = JobSpec(request, replace(plan.job_commits, into_merges=args.into_merges))
    job = start(desk, spec, args.max_runs)
    status = follow_to_end(desk, job, args, markdown=args.markdown)
    if args.stage and job_of(desk, job.id).answer:
        warn(f"{stage_answer(desk, job.id)} `perftriage approve {request.issue}` shows it.")
    return status


def _plan_range(desk: Desk, args: argparse.Namespace) -> JobSpec:
    if args.fix is not None:
        raise InputError("--fix needs an ISSUE, whose regression it is measured against.")
    if args.commit:
        raise InputError("--commit needs an ISSUE. Without one, pass --good REV^ --bad REV.")
    lab = desk.settings.lab
    # A recipe that builds from a clone needs only the test's name.
    is_enough = not (args.run or lab.run) and lab.recipe in RECIPES
    recipe = lab.recipe if is_enough and RECIPES[lab.recipe].needs_clone else ""
    clone = args.clone or (desk.settings.code.clone if recipe else "")
    last = {"test": args.test} if recipe else {"run": args.run}
    given = {"clone": clone, "good": args.good, "bad": args.bad, **last}
    if missing := [name for name, value in given.items() if not value]:
        raise InputError(
            f"Give an ISSUE, or --clone, --good, --bad and --{[*last][0]}; "
            f"--{missing[0]} is missing."
        )
    build = args.build or (lab.build if recipe else "")
    commands = Commands(build, args.run or "", args.wall_clock, args.result, args.match)
    kind, host, test = JobKind(args.command), lab.host, args.test or ""
    bad_env = parse_variables(args.bad_env)
    return prepare_range(kind, clone, args.good, args.bad, commands, host, test, bad_env, recipe)


def _plan_issue(desk: Desk, args: argparse.Namespace) -> JobSpec:
    if args.good or args.bad:
        raise InputError("An ISSUE has its own range. Drop --good and --bad, or drop the ISSUE.")
    if args.commit and args.fix is not None:
        raise InputError("Choose one of --commit and --fix.")
    assessment = fetch_assessment(desk, args.issue)  # first, since a draft brings its clone
    lab, code = desk.settings.lab, desk.settings.code
    if args.wall_clock or args.result or args.match:
        lab = replace(lab, wall_clock=args.wall_clock, result=args.result, match=args.match)
    settings = replace(
        desk.settings,
        lab=replace(lab, build=args.build or lab.build, run=args.run or lab.run),
        code=replace(code, clone=args.clone or code.clone),
    )
    if args.fix is not None:
        return prepare_fix(desk, assessment, args.fix, args.test, settings)
    return prepare_issue(desk, assessment, JobKind(args.command), args.test, args.commit, settings)
