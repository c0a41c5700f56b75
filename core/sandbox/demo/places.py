"""Where the demo's parts are. No name under .invalid can ever be a real host."""

import hashlib
from pathlib import Path

API_URL = "https://api.github.invalid"
HISTORY_ORIGIN = "https://lab.invalid"
ISSUES = "demo/perf-reports"
CODE = "demo/runtime"
BENCHMARKS = "demo/performance"

# Under the sandbox's folder.
GITHUB = "github.sqlite"
CODE_CLONE = "runtime"
BENCHMARKS_CLONE = "performance"
PEOPLE = "people.json"
STAMP = "settings.stamp"

RUNNER = "benchmarks/run.py"  # in the code's repository


def page_file(sandbox: Path, url_path: str) -> Path:
    """Test names make poor file names, and a hash cannot lead out of the folder."""
    return sandbox / "pages" / f"{hashlib.sha256(url_path.encode()).hexdigest()[:24]}.html"
