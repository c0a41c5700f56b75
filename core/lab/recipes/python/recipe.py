"""What the Python recipes share: an environment for each commit, and a script that runs one test.

The script is given the test's name as its results spell it, so nothing is escaped or searched for
in a printed table.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from perftriage.core.errors import LabError
from perftriage.core.lab.protocols import (
    Command,
    Launch,
    Observer,
    Output,
    Platform,
    UnmeasurableError,
    Workspace,
    read_run,
)
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Request, Run
from perftriage.core.model.reading import Reading
from perftriage.core.settings.lab import PythonSettings
from perftriage.core.units import Quantity, is_rate, quantity

FOLDER = ".perftriage"  # in the checkout
_ANSWER = re.compile(r"^perftriage sample: (\{.*\})\r?$", re.MULTILINE)
_NAMED_PYTHON = re.compile(r"(?:^|-)(?:(pypy)|py|cpython) ?(3\.\d+)(?![\d])", re.IGNORECASE)
_NO_PYTHON = 120
_ACTIVATE = (
    f'export VIRTUAL_ENV="$PWD/{FOLDER}/env" && export PATH="$VIRTUAL_ENV/bin:$PATH" && '
    "unset PYTHONHOME"
)
# The checkout comes after whatever is installed, and serves a project that installs nothing.
_CREATE = f"""
mkdir -p {FOLDER} && echo '*' >{FOLDER}/.gitignore || exit
"$INTERPRETER" -V || exit {_NO_PYTHON}
"$INTERPRETER" -m venv {FOLDER}/env || exit
packages=$({FOLDER}/env/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))') &&
printf '%s\\n' "$PWD" "$PWD/src" >"$packages/zz-checkout.pth"
"""
_PIP = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PIP_USER": "false"}


class _Answer(msgspec.Struct):
    value: float | None = None
    unit: str | None = None
    test: str = ""
    problem: str = ""
    is_final: bool = False


def interpreter_named_in(config: Config) -> str:
    """Such as "python3.12", if the results say which Python they were made with."""
    for option in ("Python", "Environment"):
        if found := _NAMED_PYTHON.search(config.option(option)):
            return f"{found[1] or 'python'}{found[2]}"
    return ""


def if_installable(folder: str, install: str) -> str:
    """A pyproject.toml may hold nothing but the settings of tools."""
    declares = rf"grep -Eqs '^\[(project|build-system|tool\.poetry)\]' {folder}/pyproject.toml"
    return f"if [ -f {folder}/setup.py ] || {declares}; then {install}; fi"


class PythonRecipe:
    needs_checkout = True
    tool: str
    module: str  # what the script imports
    package: str  # what has that module
    script: str

    def __init__(self, settings: PythonSettings, request: Request) -> None:
        self._settings, self._request = settings, request
        self._interpreter = (
            settings.interpreter or interpreter_named_in(request.config) or "python3"
        )

    @property
    def key(self) -> str:
        script = Path(__file__).with_name(self.script).read_text(encoding="utf-8")
        variables = str(self._build_variables())
        return "\0".join((self.tool, self._interpreter, self._install(), variables, script))

    def describe(self) -> list[tuple[str, str]]:
        install = self._request.commands.build or "pip installs the commit"
        return [
            ("Build", f"{install}, in a new environment of {self._interpreter}"),
            ("Run", f"{self._request.test or 'the first benchmark'}, by {self.tool}"),
        ]

    def why_unsupported(self, platform: Platform) -> str:
        if platform.os == "Windows":
            return f"The {self.tool} recipe needs sh, which Windows lacks. Choose a Linux host."
        return ""

    def prebuilt(self, commits: Sequence[str], observer: Observer) -> Collection[str]:
        return ()

    def build(self, commit: str, workspace: Workspace, observer: Observer) -> None:
        environment = {**self._environment(commit), **_PIP, **self._build_variables()}
        created = workspace.run(Command(_CREATE, {**environment, "INTERPRETER": self._interpreter}))
        if created.status == _NO_PYTHON:
            raise LabError(
                f"The host has no {self._interpreter}. Install it, or name another Python in "
                "[lab.python] interpreter."
            )
        created.require_success("making Python's environment")
        workspace.put(Path(__file__).with_name(self.script), f"{FOLDER}/run.py")
        # The tool comes last, so that a version which the project pins is kept.
        tool = f"python -c 'import {self.module}' 2>/dev/null || pip install {self.package}"
        for what, script in (("the build", self._install()), (f"installing {self.tool}", tool)):
            command = Command(f"{_ACTIVATE} || exit\n{script}", environment)
            workspace.run(command).require_success(what)

    def command(
        self, commit: str, variables: Mapping[str, str] = {}, *, bad_env: bool = False
    ) -> Command:
        request = self._request
        environment = {
            **self._environment(commit),
            "PERFTRIAGE_TEST": request.test,
            "PERFTRIAGE_COUNTER": request.counter,
            "PERFTRIAGE_RATE": "1" if is_rate(request.filed_unit) else "",
            **self._run_variables(),
            **variables,
            **request.variables(bad_env),
        }
        return Command(f"{_ACTIVATE} && python {FOLDER}/run.py", environment)

    def launches(self, places: Sequence[Run], observer: Observer) -> list[Launch]:
        return [Launch(one, self.command(one.commit, bad_env=one.bad_env)) for one in places]

    def read_launch(self, place: Run, output: Output, observer: Observer) -> Run:
        return read_run(self, output, place)

    def read(self, output: Output) -> Quantity:
        answer = _answer_in(output)
        if answer.problem:
            raise UnmeasurableError(answer.problem[:300], final=answer.is_final)
        output.require_success("the run")
        if answer.value is None:
            raise UnmeasurableError(f"{self.tool} gave no number")
        return quantity(answer.value, answer.unit)

    def readings(self, output: Output) -> tuple[Reading, ...]:
        sample, test = self.read(output), self._request.test or _answer_in(output).test
        return (Reading(test, sample.value, sample.unit, self._request.counter),)

    def _install(self) -> str:
        return self._request.commands.build or self._usual_install()

    def _usual_install(self) -> str:
        raise NotImplementedError

    def _build_variables(self) -> dict[str, str]:
        return {}

    def _run_variables(self) -> dict[str, str]:
        return {}

    def _environment(self, commit: str) -> dict[str, str]:
        # The user's own path may lead to their clone, which would be measured for every commit.
        return {"PERFTRIAGE_COMMIT": commit, "PYTHONPATH": ""}


class PytestBenchmarkRecipe(PythonRecipe):
    tool = package = "pytest-benchmark"
    module, script = "pytest_benchmark", "run_pytest.py"

    def _usual_install(self) -> str:
        # In place, since pytest imports from the checkout, which needs its compiled parts too.
        return if_installable(".", "pip install -e .")


def _answer_in(output: Output) -> _Answer:
    lines = _ANSWER.findall(output.stdout)
    try:
        return msgspec.json.decode(lines[-1], type=_Answer) if lines else _Answer()
    except msgspec.DecodeError:
        return _Answer()
