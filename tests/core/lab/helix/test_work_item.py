"""The script that a Helix machine runs, with this machine's tools and with only busybox's."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from perftriage.core.lab.helix import payload
from perftriage.core.lab.protocols import Platform
from tests.support.lab import git, is_running, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="work items are for Linux")


@pytest.fixture(params=["no nanoseconds", "busybox"])
def search_path(request, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    if request.param == "no nanoseconds":
        (tools / "date").write_text('#!/bin/sh\necho "$1" | sed "s/+//; s/%s/1700000000/"\n')
        (tools / "date").chmod(0o755)
        return f"{tools}:{os.environ['PATH']}"
    if (busybox := shutil.which("busybox")) is None:
        pytest.skip("busybox is not installed")
    subprocess.run([busybox, "--install", "-s", tools], check=True)
    return str(tools)


def run_steps(folder, search_path, steps, seconds=60):
    (folder / "steps").mkdir()
    script = [Path(payload.__file__).with_name("work_item.sh").read_text()]
    for name, command in steps.items():
        (folder / "steps" / name).write_text(command)
        script.append(f"step {name} abc {seconds} '*.json'")
    (folder / "run.sh").write_text("\n".join([*script, "finish results.tgz"]))
    environment = {"PATH": search_path, "HELIX_WORKITEM_UPLOAD_ROOT": str(folder)}
    subprocess.run(["sh", "run.sh"], cwd=folder, env=environment, check=True, timeout=30)
    return payload.unpack((folder / "results.tgz").read_bytes(), str)


def test_each_launch_has_its_own_status_and_files(tmp_path, search_path):
    steps = {"writes": "echo 1 >a.json", "idles": "exit 3", "rewrites": "echo 2 >a.json"}

    outputs = run_steps(tmp_path, search_path, steps)

    found = {name: (one.status, list(one.files.values())) for name, one in outputs.items()}
    assert found == {"writes": (0, [b"1\n"]), "idles": (3, []), "rewrites": (0, [b"2\n"])}


def test_a_launch_that_hangs_is_timed_and_ended_with_its_children(tmp_path, search_path):
    steps = {"hangs": "sleep 600 & echo $!; wait"}

    output = run_steps(tmp_path, search_path, steps, seconds=1)["hangs"]

    assert output.status is None and 1 <= output.seconds < 20
    wait_for(lambda: not is_running(output.stdout), seconds=10)


@pytest.mark.parametrize("cloning", ["--no-local", "--depth=4"])
def test_a_checkout_knows_its_tags_and_its_branch(lab, tmp_path, cloning):
    commits = lab.plant(1, 2, 3, 4, 5)
    git(lab.clone, "branch", "-m", "master")
    git(lab.clone, "tag", "-am", "A release", "v1.0", commits[1])
    git(lab.clone, "tag", "-am", "A later one", "v2.0", commits[4])
    git(lab.folder, "clone", "-q", cloning, lab.clone.as_uri(), "copy")
    (checkout := tmp_path / "checkout").mkdir()
    uploads = tmp_path / "uploads"
    preparation = payload.Preparation(
        Platform("Linux", "x64"), lambda zipped: zipfile.ZipFile(zipped).extractall(uploads)
    )
    preparation.check_out(str(lab.folder / "copy"), commits[3])
    for command in preparation.commands:
        environment = {**os.environ, **command.env, "HELIX_CORRELATION_PAYLOAD": str(uploads)}
        subprocess.run(["sh", "-c", command.script], cwd=checkout, env=environment, check=True)
    assert git(checkout, "describe", "--dirty", "--abbrev=7") == f"v1.0-2-g{commits[3][:7]}"
    assert git(checkout, "rev-parse", "master") == commits[3]
