"""Checks against things that others wrote: an emulator of the REST API, and GitHub's schema."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.writes import apply, undo
from perftriage.core.errors import NotFoundError
from perftriage.core.github.writer import TRANSFER_MUTATION
from perftriage.core.home import Home
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import Write, WriteKind
from tests.support.triage import ISSUES, configure, report

NODE_MODULES = Path(
    os.environ.get("PERFTRIAGE_TEST_NODE_MODULES")
    or Path(__file__).parents[3] / "build/node/node_modules"
)
INSTALL = (
    "npm install --prefix build/node --no-package-lock emulate@0.12.2 "
    "@octokit/graphql-schema@16.0.0"
)
START_EMULATOR = """
const [api, options] = process.argv.slice(1);
await (await import(api)).createEmulator(JSON.parse(options));
console.log("ready");
process.stdin.on("end", () => process.exit()).resume();
"""


def installed(path):
    if not (NODE_MODULES / path).exists():
        pytest.skip(f"{path} is missing. With Node, run: {INSTALL}")
    return (NODE_MODULES / path).resolve()


@pytest.fixture
def emulator():
    if not shutil.which("node"):
        pytest.skip("Node is missing, so the emulator cannot run.")
    api = installed("emulate/dist/api.js").as_uri()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    seed = {
        "tokens": {"test-token": {"login": "demo", "scopes": ["repo", "user"]}},
        "github": {"users": [{"login": "demo"}], "repos": [{"owner": "demo", "name": "reports"}]},
    }
    options = {"service": "github", "port": port, "hostname": "127.0.0.1", "baseUrl": url}
    arguments = [START_EMULATOR, api, json.dumps({**options, "seed": seed})]
    command = ["node", "--input-type=module", "--eval", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        try:
            assert b"ready\n" in node.stdout
            yield url
        finally:
            node.kill()


def test_the_ordinary_rest_paths_work_against_emulate(triage, emulator):
    configure(triage.folder, emulator)
    desk = triage.desk = Desk(Home.under(triage.folder), clock=triage.clock)
    title, body, histories = report("noise", ["Shop.Basket.Add"])
    headers = {"Authorization": "Bearer test-token"}
    with httpx.Client(base_url=f"{emulator}/repos/{ISSUES}", headers=headers) as owner:
        for name in ("untriaged", "area/gc #1"):
            owner.post("labels", json={"name": name, "color": "ededed"}).raise_for_status()
        for _ in range(101):
            issue = {"title": title, "body": body, "labels": ["untriaged"]}
            owner.post("issues", json=issue).raise_for_status()
    github, ref = desk.github, IssueRef(ISSUES, 1)
    assert [len(page) for page in github.issue_pages(ISSUES, labels=["untriaged"])] == [100, 1]
    assert list(github.issue_pages(ISSUES, since=4e9)) == [[]]
    with pytest.raises(NotFoundError):
        github.issue(IssueRef(ISSUES, 999))

    triage.admit(github.issue(ref), histories)
    plan = triage.proposal(ref)
    more = (
        Write(WriteKind.ADD_LABELS, names=("area/gc #1",)),
        Write(WriteKind.ASSIGN, names=("demo",)),
    )
    triage.approve(replace(plan, steps=more + plan.steps), triage.draft())
    assert apply.apply(desk).complete
    closed = github.issue(ref)
    assert (closed.is_open, closed.state_reason) == (False, "not_planned")
    assert (closed.labels, closed.assignees) == (("area/gc #1",), ("demo",))
    assert [c.body.startswith(plan.steps[0].text) for c in github.comments(ref)] == [True]
    assert "perftriage:" in github.issue(IssueRef(ISSUES, 102)).body

    triage.execute(undo.undo_plan(desk, str(ref)).plan)
    restored = github.issue(ref)
    assert (restored.is_open, restored.labels, restored.assignees) == (True, ("untriaged",), ())
    assert github.comments(ref) == ()


def test_the_transfer_mutation_is_valid_in_githubs_published_schema():
    source = installed("@octokit/graphql-schema/schema.graphql").read_text(encoding="utf-8")
    import graphql

    schema = graphql.build_schema(source, assume_valid=True, no_location=True)
    assert graphql.validate(schema, graphql.parse(TRANSFER_MUTATION)) == []
    assert graphql.validate(schema, graphql.parse(TRANSFER_MUTATION.replace("issueId", "issueID")))
