"""The layers of docs/architecture.md, and the guard that keeps tests on loopback."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = {"model", "settings"} | {path.stem for path in (ROOT / "core").glob("*.py")}
MAY_IMPORT = {
    "actions": {"store", "github"},
    "commits": {"github"},
    "lab": {"store"},
    "sandbox": {"intake", "history", "commits"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def sources(folder):
    return [(path, list(imports(path))) for path in (ROOT / folder).rglob("*.py")]


def test_only_the_desk_composes_the_stages():
    crossings = set()
    for path, names in sources("core"):
        package = path.relative_to(ROOT / "core").parts[0].removesuffix(".py")
        used = {name.split(".")[2] for name in names if name.startswith("perftriage.core.")}
        if package != "desk":
            allowed = SHARED | MAY_IMPORT.get(package, set()) | {package}
            crossings |= {(str(path.relative_to(ROOT)), other) for other in used - allowed}

    assert crossings == set()


def test_the_core_knows_no_front_end():
    front = ("textual", "perftriage.tui")

    assert [
        path for path, names in sources("core") if any(n.startswith(front) for n in names)
    ] == []


def test_the_first_frame_needs_nothing_heavy():
    script = "import sys, perftriage.tui.terminal; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()

    assert not {"numpy", "scipy", "git", "httpx"} & set(loaded)


def test_a_socket_beyond_loopback_is_refused():
    # Raises the event that a connection would, without making one.
    with pytest.raises(RuntimeError, match="only loopback"):
        sys.audit("socket.connect", None, ("elsewhere.invalid", 443))
