import tomllib
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_data_file_goes_into_the_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    patterns = [p.rpartition("/")[2] for p in project["tool"]["setuptools"]["package-data"]["*"]]
    files = [path for folder in ("core", "tui") for path in (ROOT / folder).rglob("*.*")]

    left_out = [
        path
        for path in files
        if path.suffix not in (".py", ".pyc") and not any(fnmatch(path.name, p) for p in patterns)
    ]

    assert left_out == []
