"""`init`: a first config.toml, one real sample, and what to do next."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.init import first_config, first_sample
from perftriage.core.desk.init.first_config import NO_PROFILE, Choices, has_a_queue, next_steps
from perftriage.core.desk.init.first_sample import FirstSample
from perftriage.core.desk.init.survey import Survey, find_clone, github_repo, survey
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.git import Git
from perftriage.core.home import Home
from perftriage.core.lab.recipes.python.kinds import ASV, PYTEST_BENCHMARK
from perftriage.core.lab.requirements import why_unequipped
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import LOCAL_HOST
from perftriage.core.settings import Settings
from perftriage.core.settings.history import FileSettings
from perftriage.core.text import counted, one_line
from perftriage.core.units import Quantity
from perftriage.tui.cli.output import confirm, progress_bar, say, say_json, some_of, warn

_DOTNET = Settings().profile
_DOTNET_REPOS = ("dotnet/runtime", "dotnet/performance", "dotnet/perf-autofiling-issues")
_SETTING_FLAGS = (
    *("paths", "clone", "profile", "recipe", "build", "run", "host", "platforms", "repo"),
    *("dates", "decimal"),
)
_SHOWN_PROBLEMS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", type=Path, help="results; default: sought in the clone")
    add("--clone", metavar="DIR", type=Path, help="the project's clone; default: this folder's")
    add("--profile", metavar="NAME", help="dotnet for .NET's lab, none, or your team's TOML file")
    add("--recipe", choices=(ASV, PYTEST_BENCHMARK), help="default: the tool of the results")
    add("--build", metavar="COMMAND", help="builds or installs a commit")
    add("--run", metavar="COMMAND", help="runs a benchmark, in place of a recipe")
    add("--host", metavar="USER@BOX", help="the box that measures; default: this machine")
    add("--platforms", metavar="A,B", help="what that host covers, such as Linux/x64,Tiger*")
    add("--dates", choices=("day-first", "month-first"), help="how to read 01/02/2026 in a table")
    add("--decimal", choices=("point", "comma"), help="the decimal mark of a table's values")
    add("--test", metavar="NAME", default="", help="the test to take the sample of")
    add("--no-sample", action="store_true", help="only write the settings")
    add("--force", action="store_true", help="replace a config.toml, and keep a copy of it")
    add("--yes", action="store_true", help="ask nothing")


class _Dialogue:
    """Without a terminal, or with --yes, every question gets its default."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._asks = not args.yes and sys.stdin.isatty()
        self._is_json = args.json

    def tell(self, text: str = "") -> None:
        if not self._is_json:
            say(text)
            sys.stdout.flush()

    def ask(self, question: str, default: str = "") -> str:
        if not self._asks:
            return default
        shown = f" [{default}]" if default else ""
        print(one_line(f"{question}{shown}"), end=" ", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip() or default

    def agrees(self, question: str) -> bool:
        return self._asks and confirm(one_line(question))


def run(args: argparse.Namespace) -> int:
    if args.demo:
        raise InputError("The demo needs no set-up. Run `perftriage demo`.")
    if args.recipe and args.run:
        raise InputError("Choose one of --recipe and --run.")
    home, talk = Home.locate(), _Dialogue(args)
    is_written = not home.config.exists() or _may_replace(home, args, talk)
    found = _write(home, args, talk) if is_written else _survey_settings(home, talk)
    desk, sample, problem = Desk(home), None, ""
    if not args.no_sample:
        try:
            sample = _sample(desk, found, args.test, talk)
        except PerftriageError as error:
            problem = str(error)
        except KeyboardInterrupt:
            _tell_steps(next_steps(desk, found, has_failed=False), talk)
            raise
    steps = next_steps(desk, found, has_failed=bool(problem))
    if problem:
        warn(f"perftriage: No sample was taken. {problem}")
    if args.json:
        listed = [{"command": command, "why": why} for command, why in steps]
        outcome = {"sample": sample and _as_json(sample), "problem": problem or None}
        say_json({"config": str(home.config), "written": is_written, **outcome, "next": listed})
    _tell_steps(steps, talk)
    return 1 if problem else 0


def _tell_steps(steps: Sequence[tuple[str, str]], talk: _Dialogue) -> None:
    talk.tell("\nNext:" + "".join(f"\n  # {why}\n  {command}" for command, why in steps))


def _may_replace(home: Home, args: argparse.Namespace, talk: _Dialogue) -> bool:
    if args.force or talk.agrees(f"{home.config} exists. Replace it, and keep a copy?"):
        return True
    if any(getattr(args, flag) not in (None, []) for flag in _SETTING_FLAGS):
        raise InputError(f"{home.config} exists. Edit it, or pass --force to replace it.")
    warn(f"{home.config} exists, and is left as it is. --force replaces it.")
    return False


def _survey_settings(home: Home, talk: _Dialogue) -> Survey:
    settings = Desk(home).settings
    if has_a_queue(settings):
        return Survey()
    files, clone = settings.history.files, settings.code.clone
    paths = [home.config_dir / Path(path).expanduser() for path in files.paths]
    return _survey(Git(Path(clone)).top if clone else None, paths, files, talk)


def _survey(
    clone: Path | None, paths: Sequence[Path], options: FileSettings, talk: _Dialogue
) -> Survey:
    with progress_bar() as advance:
        found = survey(clone, paths, advance, options)
    if results := found.results:
        places = [*map(str, found.paths), *(f"{p.branch}:{p.path}" for p in found.published)]
        series = counted(len(results.tests), "series", "series")
        talk.tell(one_line(f"Found {series} ({', '.join(results.files)}) in {some_of(places, 3)}."))
        for line in (*results.problems, *results.notices)[:_SHOWN_PROBLEMS]:
            warn(line)
    return found


def _write(home: Home, args: argparse.Namespace, talk: _Dialogue) -> Survey:
    clone = Git(args.clone).top if args.clone else find_clone(Path.cwd())
    profile = args.profile or _profile(clone, args, talk)
    if profile == NO_PROFILE:
        found, choices = _for_own_results(home, clone, args, talk)
    else:
        found, choices = Survey(), _for_a_lab(profile, clone, args, talk)
    text = first_config.config_text(replace(choices, issues=args.repo or choices.issues))
    former = first_config.write_config(home, text, found)
    talk.tell(f"\n{text}\nWrote {home.config}.")
    if former:
        warn(f"The former settings are in {former}.")
    return found


def _profile(clone: Path | None, args: argparse.Namespace, talk: _Dialogue) -> str:
    if args.paths or args.recipe or args.run:
        return NO_PROFILE
    if clone and github_repo(clone).lower() in _DOTNET_REPOS:
        return _DOTNET
    if clone and (args.clone or not _is_our_own(clone)):
        return NO_PROFILE
    answer = talk.ask("Do you triage for .NET's lab?", "yes")
    return _DOTNET if answer.lower() in ("y", "yes") else NO_PROFILE


def _is_our_own(clone: Path) -> bool:
    """Someone who has just followed the README still stands in perftriage's clone."""
    return (clone / "tui" / "cli" / Path(__file__).name).is_file()


def _for_a_lab(
    profile: str, clone: Path | None, args: argparse.Namespace, talk: _Dialogue
) -> Choices:
    host = args.host or talk.ask("Which box measures? Give user@box, or local.", LOCAL_HOST)
    platforms = args.platforms
    if platforms is None:
        talk.tell(
            "Any box may find a culprit. It may clear a step only on the platforms that it covers."
        )
        question = "Which does it cover? Such as Linux/x64,TigerUbuntu; enter for none yet."
        platforms = talk.ask(question) or None
    is_the_code = clone and (args.clone or github_repo(clone).lower() == _DOTNET_REPOS[0])
    return Choices(
        str(Path(profile).resolve()) if Path(profile).is_file() else profile,
        clone=clone if is_the_code else None,
        paths=tuple(path.resolve() for path in args.paths),
        recipe=args.recipe or "",
        build=args.build or "",
        run=args.run or "",
        host=host,
        platforms=_split(platforms),
    )


def _for_own_results(
    home: Home, clone: Path | None, args: argparse.Namespace, talk: _Dialogue
) -> tuple[Survey, Choices]:
    if clone is None or not args.clone and _is_our_own(clone):
        answer = talk.ask("Where is your project's clone? Enter for none.")
        clone = Git(Path(answer)).top if answer else None
    reading = FileSettings(dates=args.dates, decimal=args.decimal)
    found = _survey(clone, args.paths, reading, talk)
    if not found.results and (answer := talk.ask("Where are your results? Enter for none yet.")):
        found = _survey(clone, [Path(answer)], reading, talk)
    recipe = "" if args.run else args.recipe or found.recipe
    choices = replace(first_config.proposed(found, home, recipe), reading=reading)
    run, build = args.run or "", args.build or choices.build
    if clone and not (recipe or run):
        run = talk.ask('Which command runs the test "$PERFTRIAGE_TEST"? Enter for none yet.')
        build = build or (run and talk.ask("Which command builds a commit? Enter for none."))
    choices = replace(choices, run=run, build=build, host=args.host or LOCAL_HOST)
    if recipe:
        chosen, lacking = first_sample.interpreter_for(home, found, choices)
        if lacking:
            missing = some_of(lacking)
            warn(f"The host lacks {missing}, which the project uses, so {chosen} stands in.")
        choices = replace(choices, interpreter=chosen)
    platforms = _split(args.platforms)
    return found, replace(choices, platforms=platforms or _covered(found, choices, talk))


def _covered(found: Survey, choices: Choices, talk: _Dialogue) -> tuple[str, ...] | None:
    """Only a person, or the results themselves, can say that a host is like the results' own."""
    if not (found.tests and (choices.recipe or choices.run)) or choices.interpreter:
        return None
    patterns = first_config.patterns_for(found.tests)
    if choices.host == LOCAL_HOST and first_config.made_here(found.tests) == patterns:
        return patterns
    names = {test.config.queue or test.config.platform or "any machine" for test in found.tests}
    talk.tell(one_line(f"The results are from: {some_of(sorted(names), 3)}."))
    host = "this machine" if choices.host == LOCAL_HOST else choices.host
    question = f"Is {host} like their machine, so that it may close what it cannot reproduce?"
    return patterns if talk.agrees(question) else None


def _split(platforms: str | None) -> tuple[str, ...] | None:
    return None if platforms is None else tuple(filter(None, map(str.strip, platforms.split(","))))


def _sample(desk: Desk, found: Survey, test: str, talk: _Dialogue) -> FirstSample | None:
    if reason := why_unequipped(desk.settings):
        talk.tell(f"Nothing can be measured yet. {reason}")
        return None
    if has_a_queue(desk.settings) or not desk.settings.code.clone:
        trial = first_sample.fetch_trial_of_queue(desk, test)
    else:
        trial = first_sample.trial_of_results(desk, found.tests, test)
    commit = short_sha(trial.request.range.compare)
    talk.tell(f"Building {commit} on {trial.request.host} for one sample. ctrl+c skips it.")
    with progress_bar() as advance:
        sample = first_sample.take_sample(desk, trial, advance)
    beside = f" On record for that commit: {sample.recorded}." if sample.recorded else ""
    talk.tell(one_line(f"{sample.test}: {sample.value}.{beside}"))
    if sample.is_far_off:
        warn(
            "That is too far off to count. Check the build, or use a quieter host. If it is the "
            "right test, run `perftriage vouch ISSUE` after the first job."
        )
    return sample


def _as_json(sample: FirstSample) -> dict[str, object]:
    def plain(amount: Quantity) -> dict[str, object]:
        return {"value": amount.value, "unit": amount.unit}

    recorded = sample.recorded and plain(sample.recorded)
    return {
        "test": sample.test,
        "commit": sample.commit,
        **plain(sample.value),
        "recorded": recorded,
    }
