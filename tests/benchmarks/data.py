"""The data sets that some benchmarks need, which are not in this repository."""

import sys
from pathlib import Path

_ADVICE = "The data is not in this repository; docs/evaluation.md describes it."


def folder_argument(*files):
    """The folder named on the command line. Exits with one line unless it holds the files."""
    if len(sys.argv) < 2:
        sys.exit(f"Name a folder that holds {', '.join(files)}. {_ADVICE}")
    folder = Path(sys.argv[1])
    if missing := [name for name in files if not (folder / name).is_file()]:
        sys.exit(f"{folder} lacks {', '.join(missing)}. {_ADVICE}")
    return folder


def file_argument(name):
    """The file named on the command line. Exits with one line unless it exists."""
    if len(sys.argv) < 2 or not Path(sys.argv[1]).is_file():
        sys.exit(f"Give the path of {name}. {_ADVICE}")
    return Path(sys.argv[1])
