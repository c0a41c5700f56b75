"""The recipe for asv. As in asv itself, today's benchmarks are run against every commit."""

import hashlib
import os
import re
import tarfile
import tempfile
from functools import cached_property
from pathlib import Path
from shlex import join, quote
from typing import Any

import json5
import msgspec

from perftriage.core.errors import InputError
from perftriage.core.git import Git
from perftriage.core.lab.protocols import Command, Observer, Workspace
from perftriage.core.lab.recipes.python.recipe import FOLDER, PythonRecipe, if_installable
from perftriage.core.text import read_text

CONF_NAMES = ("asv.conf.json", "asv.conf.jsonc")
_CONF_MEGABYTES = 1
_TABLES = ("req", "env", "env_nobuild")
_SUITE = f"{FOLDER}/suite"
_UNPACK = f"mkdir {_SUITE} && tar -xf {_SUITE}.tar -C {_SUITE} && rm {_SUITE}.tar"


class AsvConf(msgspec.Struct, frozen=True):
    benchmark_dir: str = "benchmarks"
    results_dir: str = "results"
    env_dir: str = "env"
    html_dir: str = "html"
    repo_subdir: str = ""
    pythons: tuple[str, ...] = ()
    matrix: dict[str, Any] = {}


def find_conf(clone: Path) -> Path | None:
    """The one that is nearest to the clone's top."""
    git = Git(clone)
    patterns = (f":(glob)**/{name}" for name in CONF_NAMES)
    listed = git.answer("ls-files", "-zco", "--exclude-standard", "--", *patterns).split("\0")
    found = [path for name in listed if name and (path := git.top / name).is_file()]
    return min(found, key=lambda path: len(path.parts), default=None)


def read_conf(path: Path) -> AsvConf:
    try:
        return msgspec.convert(json5.loads(read_text(path, _CONF_MEGABYTES)), AsvConf)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as asv's settings ({error}).") from error


def chosen(matrix: dict[str, Any], table: str, environment: str) -> dict[str, str]:
    """The values of one of the matrix's tables that an environment's name shows, or the first.

    The name is like virtualenv-py3.12-numpy1.26-scipy. A null in the matrix leaves a key out.
    """
    entries = dict(matrix.get(table) or {})
    if table == "req":  # older files have them at the top
        entries |= {key: value for key, value in matrix.items() if key not in _TABLES}
    values = {}
    for key, listed in entries.items():
        options = (listed or [""]) if isinstance(listed, list) else [listed]
        named = (one for one in options if one is not None and _shows(environment, f"{key}{one}"))
        value = next(named, None if environment and None in options else options[0])
        if value is not None:
            values[key] = str(value)
    return values


def _shows(environment: str, word: str) -> bool:
    """asv replaces some characters of a name, and may drop a package's "pip+"."""
    spelt = re.sub(r'[<>:"/\\^|?*]', "_", word.lower().removeprefix("pip+"))
    return bool(re.search(rf"[-+]{re.escape(spelt)}(-|$)", environment))


class AsvRecipe(PythonRecipe):
    """Calls the runner that asv calls, which needs no branch, machine file or pattern."""

    tool, module, package, script = "asv", "asv_runner", "asv-runner", "run_asv.py"

    @property
    def key(self) -> str:
        return f"{super().key}\0{self._suite_digest}"

    def describe(self) -> list[tuple[str, str]]:
        return [*super().describe(), ("Suite", str(self._suite))]

    def build(self, commit: str, workspace: Workspace, observer: Observer) -> None:
        super().build(commit, workspace, observer)
        with tempfile.NamedTemporaryFile() as file:
            with tarfile.open(file.name, "w", dereference=True) as archive:
                for path in self._suite_files:
                    archive.add(path, str(path.relative_to(self._suite.parent)))
            workspace.put(Path(file.name), f"{_SUITE}.tar")
        workspace.run(Command(_UNPACK)).require_success("unpacking the benchmarks")

    def _usual_install(self) -> str:
        wanted = [
            name.removeprefix("pip+") + (f"=={version}" if version[:1].isdigit() else version)
            for name, version in self._chosen("req").items()
        ]
        folder = quote(f"./{self._conf.repo_subdir}")
        project = if_installable(folder, f"pip install {folder}")
        return f"pip install -- {join(wanted)} && {project}" if wanted else project

    def _build_variables(self) -> dict[str, str]:
        return self._chosen("env")

    def _run_variables(self) -> dict[str, str]:
        own = {"ASV": "true", "PERFTRIAGE_SUITE": f"{_SUITE}/{self._suite.name}"}
        return {**self._chosen("env"), **self._chosen("env_nobuild"), **own}

    def _chosen(self, table: str) -> dict[str, str]:
        return chosen(self._conf.matrix, table, self._request.config.option("Environment"))

    @cached_property
    def _conf_path(self) -> Path:
        clone = Path(self._request.clone)
        if given := self._settings.asv_conf:
            return clone / Path(given).expanduser()
        if found := find_conf(clone):
            return found
        raise InputError(f"{clone} has no asv.conf.json. Set [lab.python] asv_conf to its path.")

    @cached_property
    def _conf(self) -> AsvConf:
        return read_conf(self._conf_path)

    @cached_property
    def _suite(self) -> Path:
        suite = (self._conf_path.parent / self._conf.benchmark_dir).resolve()
        if not suite.is_dir():
            raise InputError(f"{suite} is no folder. Check benchmark_dir in {self._conf_path}.")
        return suite

    @cached_property
    def _suite_files(self) -> list[Path]:
        """Without what asv itself writes, which may lie among the benchmarks."""
        conf, home = self._conf, self._conf_path.parent
        output = {(home / one).resolve() for one in (conf.results_dir, conf.env_dir, conf.html_dir)}
        files: list[Path] = []
        for folder, inner, names in os.walk(self._suite):
            inner[:] = [
                name
                for name in inner
                if not name.startswith((".", "__pycache__")) and Path(folder, name) not in output
            ]
            files += (path for name in names if (path := Path(folder, name)).is_file())
        return sorted(files)

    @cached_property
    def _suite_digest(self) -> str:
        digest = hashlib.sha256()
        for path in self._suite_files:
            digest.update(os.fsencode(path.relative_to(self._suite.parent)) + path.read_bytes())
        return digest.hexdigest()
