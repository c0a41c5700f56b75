"""The docs' paths exist, their links resolve, and they list every setting and command."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from msgspec import inspect

from perftriage.core.settings import Settings
from perftriage.tui.cli import _COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = [path for top in ("core", "tui", "tests") for path in (ROOT / top).rglob("*.py")]
OF_OTHER_PROJECTS = {"benchmarks_ci.py", "benchmarks_local.py", "docs/area-owners.md"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


@each_page
def test_paths_from_the_root_exist(page):
    text = page.read_text(encoding="utf-8")
    paths = re.findall(r"(?<![\w/.-])(?:core|tui|tests|docs)/[\w/.-]*[\w/]", text)
    assert [path for path in set(paths) - OF_OTHER_PROJECTS if not (ROOT / path).exists()] == []


@each_page
def test_files_named_without_their_whole_path_exist(page):
    names = set(re.findall(r"`([\w/]+\.py)`", prose(page))) - OF_OTHER_PROJECTS
    assert [name for name in names if not any(path.match(name) for path in SOURCES)] == []


@each_page
def test_modules_to_run_exist(page):
    modules = re.findall(r"python -m (tests[\w.]+)", page.read_text(encoding="utf-8"))
    paths = [ROOT / module.replace(".", "/") for module in modules]
    assert [
        path
        for path in paths
        if not path.with_suffix(".py").exists() and not (path / "__main__.py").exists()
    ] == []


def setting_names(node):
    match node:
        case inspect.StructType():
            for field in node.fields:
                yield field.name
                yield from setting_names(field.type)
        case inspect.DictType():
            yield from setting_names(node.value_type)
        case inspect.VarTupleType():
            yield from setting_names(node.item_type)


def names_in_code(page):
    code = re.findall(r"(?s)```.*?```|`[^`]+`", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    return set(re.findall(r"\w+", " ".join(code)))


def test_the_settings_page_names_every_setting():
    assert set(setting_names(inspect.type_info(Settings))) - names_in_code("settings.md") == set()


def test_the_commands_page_names_every_command():
    assert set(_COMMANDS) - names_in_code("commands.md") == set()


def test_the_workflow_passes_actionlint_and_may_not_write_issues():
    program = shutil.which("actionlint", path=ROOT / "build/actionlint/bin")
    if not (program := program or shutil.which("actionlint")):
        pytest.skip("needs actionlint; .ci/run installs it with micromamba")
    page = (ROOT / "docs/team.md").read_text(encoding="utf-8")
    (workflow,) = re.findall(r"(?s)```yaml\n(.*?)```", page)

    def complaints(text):
        done = subprocess.run([program, "-"], input=text, capture_output=True, text=True)
        return done.returncode and done.stdout + done.stderr

    assert not complaints(workflow) and "issues: read" in workflow
    assert "runs-in" in complaints(workflow.replace("runs-on", "runs-in"))
