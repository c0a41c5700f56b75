"""A first config.toml: what goes into it, its text, and writing it without losing another."""

import glob
import itertools
import json
import platform
import tempfile
from collections.abc import Sequence
from pathlib import Path
from shlex import join

from msgspec import Struct

from perftriage.core.desk import Desk
from perftriage.core.desk.init.pip_command import pip_command
from perftriage.core.desk.init.survey import Survey, copy_out
from perftriage.core.errors import SettingsError
from perftriage.core.history.files.series import TestSeries
from perftriage.core.home import Home, private_folder
from perftriage.core.lab.recipes.python.kinds import ASV, PYTEST_BENCHMARK
from perftriage.core.lab.requirements import why_unequipped
from perftriage.core.model.job import LOCAL_HOST
from perftriage.core.privacy import public_config
from perftriage.core.settings import Settings
from perftriage.core.settings.history import FileSettings
from perftriage.core.settings.load import load_settings

NO_PROFILE = "none"
_COMMENT_COLUMN = 36
_HOW_TO_RECORD = {ASV: "asv run", PYTEST_BENCHMARK: "pytest --benchmark-autosave"}


class Choices(Struct, frozen=True):
    profile: str = NO_PROFILE
    issues: str = ""
    clone: Path | None = None
    paths: tuple[Path, ...] = ()
    reading: FileSettings = FileSettings()
    recipe: str = ""
    build: str = ""
    run: str = ""
    host: str = LOCAL_HOST
    platforms: tuple[str, ...] | None = None
    interpreter: str = ""
    asv_conf: Path | None = None


def proposed(found: Survey, home: Home, recipe: str) -> Choices:
    """For a team with results of its own."""
    clone, conf = found.clone, found.asv_conf
    copies = [_copies(home) / one.path for one in found.published]
    is_pytest = clone and recipe == PYTEST_BENCHMARK
    is_apart = recipe == ASV and conf and clone and not conf.is_relative_to(clone)
    return Choices(
        issues=found.repo,
        clone=clone,
        paths=(*found.paths, *copies),
        recipe=recipe,
        build=pip_command(clone, found.benchmark_files) if clone and is_pytest else "",
        asv_conf=conf if is_apart else None,
    )


def patterns_for(tests: Sequence[TestSeries]) -> tuple[str, ...]:
    """What `platforms` must hold for a host to cover the machines that made these results.

    A machine goes by its alias, as in drafts, since the team's record gets these patterns.
    """
    configs = (public_config(test.config, set(test.series.machines)) for test in tests)
    names = {config.queue or config.platform for config in configs}
    return tuple(sorted(glob.escape(name) or "*" for name in names))


def made_here(tests: Sequence[TestSeries]) -> tuple[str, ...]:
    """As `patterns_for`, of the results that bear this machine's name, as asv's do."""
    return patterns_for([test for test in tests if test.config.queue == platform.node()])


def has_a_queue(settings: Settings) -> bool:
    """Whether a bot files this team's issues, so that there are no result files to start from."""
    return settings.profile != NO_PROFILE and not settings.history.files.paths


def next_steps(desk: Desk, found: Survey, *, has_failed: bool) -> list[tuple[str, str]]:
    """Commands to run once the settings are written, each with its reason."""
    settings, steps = desk.settings, []
    if has_failed or why_unequipped(settings):
        steps.append(("perftriage init", "once config.toml is mended, try a sample again"))
    if has_a_queue(settings):
        return [
            *steps,
            ("perftriage doctor", "check your token: set GH_TOKEN, or sign in with gh"),
            ("perftriage", "open the console; I measures the queue, and ? lists the keys"),
        ]
    paths = [str(desk.home.config_dir / Path(p).expanduser()) for p in settings.history.files.paths]
    if not paths:
        if command := _HOW_TO_RECORD.get(settings.lab.recipe):
            steps.append((command, "record results for some commits"))
        return [*steps, ("perftriage init --force RESULTS", "start again once you have results")]
    steps.append((f"perftriage scan {join(paths)}", "find the lasting steps, and draft issues"))
    if not why_unequipped(settings):
        steps.append(("perftriage investigate", "measure the drafts, to find their culprits"))
    steps.append((f"perftriage open {join(paths)}", "look at them, and approve what to file"))
    refreshes = _refresh_commands(found, desk.home)
    return steps + [(line, "later, after `git fetch`: copy newer results") for line in refreshes]


def _refresh_commands(found: Survey, home: Home) -> list[str]:
    """How to bring the copies of published results up to date, after a `git fetch`."""
    return [
        join(("git", "-C", str(found.clone), "show", f"{one.branch}:{one.path}"))
        + f" > {join([str(_copies(home) / one.path)])}"
        for one in found.published
    ]


def config_text(choices: Choices) -> str:
    is_own = choices.profile == NO_PROFILE
    has_recipe = bool(choices.recipe) and not choices.run
    reading = choices.reading
    tables = {
        "": [
            _line("profile", choices.profile, "nothing of .NET's lab" if is_own else "the defaults")
        ],
        "github": [
            _line("issues", choices.issues, "where issues are filed", is_own and "team/app")
        ],
        "code": [_line("clone", choices.clone, "gives suspects and builds", "~/src/app")],
        "history.files": [
            _line("paths", choices.paths or None, "your results", is_own and ["~/results"]),
            _line("dates", reading.dates, "how to read 01/02/2026"),
            _line("decimal", reading.decimal, "how to read 1,234"),
        ],
        "lab": [
            _line(
                "recipe", has_recipe and choices.recipe, "runs a test by the name in its results"
            ),
            _line(
                "build",
                choices.build,
                "run in each commit's checkout",
                is_own and ("pip install ." if has_recipe else "make"),
            ),
            _line(
                "run",
                choices.run,
                "prints one sample",
                is_own and not has_recipe and './bench "$PERFTRIAGE_TEST"',
            ),
            _line("host", choices.host, 'measures; "local" or an ssh destination'),
            _line(
                "platforms", choices.platforms, "where that host may clear a step", ["Linux/x64"]
            ),
        ],
        "lab.python": [
            _line("interpreter", choices.interpreter, "for every test, whatever its results name"),
            _line("asv_conf", choices.asv_conf, "the suite, which is not in the clone"),
        ],
    }
    parts = (
        "".join((f"[{name}]\n" if name else "", *lines))
        for name, lines in tables.items()
        if any(lines)
    )
    return "\n".join(("# Written by `perftriage init`. docs/settings.md has every key.\n", *parts))


def write_config(home: Home, text: str, found: Survey) -> Path | None:
    """Returns where the former file now is, if there was one. Bad settings change nothing."""
    with tempfile.TemporaryDirectory(dir=private_folder(home.config_dir)) as folder:
        new = Path(folder, home.config.name)
        new.write_text(text, encoding="utf-8")
        try:
            load_settings(new)
        except SettingsError as error:
            raise SettingsError(str(error).replace(f"{new}: ", "")) from error
        copy_out(found.published, _copies(home))
        former = _keep_copy(home.config) if home.config.exists() else None
        new.replace(home.config)
    return former


def _keep_copy(config: Path) -> Path:
    names = (config.with_name(f"{config.name}.{number}.bak") for number in itertools.count(1))
    copy = next(name for name in names if not name.exists())
    copy.touch(mode=0o600)
    copy.write_bytes(config.read_bytes())
    return copy


def _copies(home: Home) -> Path:
    return home.data_dir / "results"


def _line(key: str, value: object, comment: str, example: object = None) -> str:
    """A setting without a value is left out, or shown as an example behind a #."""
    if value or value == ():
        setting = f"{key} = {_toml(value)}"
    elif example:
        setting = f"# {key} = {_toml(example)}"
    else:
        return ""
    if len(setting) > _COMMENT_COLUMN:
        return f"# {comment}\n{setting}\n"
    return f"{setting:<{_COMMENT_COLUMN}}  # {comment}\n"


def _toml(value: object) -> str:
    """JSON's strings and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")
