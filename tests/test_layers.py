"""The layers of docs/architecture.md, and the guard that keeps tests on loopback."""

import ast
import subprocess
import sys
from collections import Counter, defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = {"model", "settings"} | {path.stem for path in (ROOT / "core").glob("*.py")}
MAY_IMPORT = {
    "actions": {"store", "github"},
    "commits": {"github"},
    "derive": {"actions", "analysis", "intake", "lab"},
    "lab": {"store"},
    "sandbox": {"intake", "history", "commits"},
}


@pytest.fixture(scope="module")
def trees():
    """Each module's syntax, by its path as a tuple, such as ("core", "desk", "__init__")."""
    paths = [*ROOT.glob("core/**/*.py"), *ROOT.glob("tui/**/*.py")]
    return {p.relative_to(ROOT).with_suffix("").parts: ast.parse(p.read_bytes()) for p in paths}


@cache
def imported_names(tree):
    """Wherever the import stands: in a function, or under TYPE_CHECKING."""
    return [
        alias.name if isinstance(node, ast.Import) else f"{node.module}.{alias.name}"
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]


def imports_between(trees):
    for module, tree in trees.items():
        for name in imported_names(tree):
            top, *parts = name.split(".")
            options = [parts, [*parts, "__init__"], parts[:-1], [*parts[:-1], "__init__"]]
            if top == "perftriage":
                yield module, next(tuple(one) for one in options if tuple(one) in trees)


def circle_in(trees):
    """A circle among the files and folders of any one folder, or None."""
    needs = defaultdict(set)
    for importer, imported in imports_between(trees):
        for depth in range(1, len(importer) + 1):
            if importer[:depth] != imported[:depth]:
                needs["/".join(importer[:depth])].add("/".join(imported[:depth]))
                break
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def test_only_the_desk_composes_the_stages(trees):
    crossings = {
        (importer, imported)
        for importer, imported in imports_between(trees)
        if importer[0] == "core"
        and importer[1] not in ("desk", imported[1])
        and imported[1] not in SHARED | MAY_IMPORT.get(importer[1], set())
    }

    assert crossings == set()


def test_no_files_or_folders_import_each_other(trees):
    assert circle_in(trees) is None


def test_a_circle_is_found_between_folders_and_inside_a_function():
    sources = {
        ("core", "a", "one"): "from perftriage.core.b.two import thing",
        ("core", "a", "other"): "",
        ("core", "b", "two"): "def thing():\n    from perftriage.core.a import other",
    }

    circle = circle_in({module: ast.parse(source) for module, source in sources.items()})

    assert set(circle) == {"core/a", "core/b"}


def test_a_public_class_name_means_one_thing(trees):
    names = Counter(
        node.name
        for tree in trees.values()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )

    assert [name for name, count in names.items() if count > 1] == []


def test_the_core_knows_no_front_end(trees):
    front = ("textual", "perftriage.tui")

    assert [
        module
        for module, tree in trees.items()
        if module[0] == "core" and any(name.startswith(front) for name in imported_names(tree))
    ] == []


def test_the_first_frame_needs_nothing_heavy():
    script = "import sys, perftriage.tui.terminal; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()

    assert not {"numpy", "scipy", "git", "httpx", "chardet", "dateutil"} & set(loaded)


def test_a_socket_beyond_loopback_is_refused():
    # Raises the event that a connection would, without making one.
    with pytest.raises(RuntimeError, match="only loopback"):
        sys.audit("socket.connect", None, ("elsewhere.invalid", 443))
