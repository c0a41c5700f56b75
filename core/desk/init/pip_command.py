"""A guess at the pip command that a project's pytest benchmarks need."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from shlex import join
from typing import Any

# What is for benchmarks and tests is enough. Only without any is all of development's wanted.
_PURPOSES = (
    re.compile(r"(?<![a-z])(bench(marks?)?|perf|test(s|ing)?)(?![a-z])"),
    re.compile(r"(?<![a-z])dev(elop(ment)?)?(?![a-z])"),
)


def pip_command(clone: Path, benchmark_files: Sequence[str]) -> str:
    """Installs the packages that hold these files, or is "" where the recipe's own will do."""
    packages = sorted({_package_of(clone, Path(name)) for name in benchmark_files})
    words = [word for package in packages for word in _arguments(clone, package, benchmark_files)]
    return "" if words in ([], ["-e", "."]) else f"pip install {join(words)}"


def _package_of(clone: Path, file: Path) -> Path:
    return next((one for one in file.parents if _is_package(clone / one)), Path())


def _is_package(folder: Path) -> bool:
    project = _pyproject(folder)
    is_declared = project.keys() & {"project", "build-system"}
    return bool(is_declared) or (folder / "setup.py").is_file()


def _arguments(clone: Path, package: Path, benchmark_files: Sequence[str]) -> Iterator[str]:
    project = _pyproject(clone / package)
    inner = {one for name in benchmark_files for one in Path(name).parents}
    folders = [one for one in inner if one.is_relative_to(package)]
    lists = {
        path.relative_to(clone)
        for folder in folders
        for pattern in ("*requirements*.txt", "requirements/*.txt")
        for path in (clone / folder).glob(pattern)
    }
    groups = project.get("dependency-groups", {})
    for purpose in _PURPOSES:
        files = [one for one in lists if purpose.search(str(one.relative_to(package)))]
        extras = [*filter(purpose.fullmatch, _extras(project))]
        listed = [one for name in filter(purpose.fullmatch, groups) for one in groups[name]]
        if files or extras or listed:
            break
    files += lists & {package / "requirements.txt"}
    for file in sorted(set(files)):
        yield from ("-r", str(file))
    yield from (one for one in listed if isinstance(one, str))
    if _is_package(clone / package):
        place = f"./{package}" if package.parts else "."
        yield from ("-e", f"{place}[{','.join(extras)}]" if extras else place)


def _extras(project: dict[str, Any]) -> list[str]:
    return list(project.get("project", {}).get("optional-dependencies", ()))


def _pyproject(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
    return {}
