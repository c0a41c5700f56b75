"""Several triagers with homes of their own, on one GitHub and one record."""

import base64
import os
import subprocess

import httpx
import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.issues.sync import sync
from perftriage.core.desk.team.mirror import BRANCH
from perftriage.core.desk.writes import apply, approve
from perftriage.core.home import Home
from tests.support.server import serve
from tests.support.world import REPO


class Team:
    def __init__(self, world, folder, monkeypatch):
        self.world, self.folder, self.monkeypatch = world, folder, monkeypatch
        self.record = folder / "record.git"
        subprocess.run(["git", "init", "-q", "--bare", "--template=", self.record], check=True)

    def member(self, login, record=None, **options):
        return Member(self, login, self.record if record is None else record, options)

    def git(self, *arguments, folder=None):
        named = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")
        command = ["git", "-C", folder or self.record, *named, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def history(self):
        """Everything that was ever pushed."""
        return self.git("log", "--all", "--patch", "--format=fuller")

    def edit(self, change):
        """Pushes what `change` does to a checkout of the record."""
        checkout = self.folder / "checkout"
        self.git("clone", "-q", "-b", BRANCH.rpartition("/")[2], self.record, checkout)
        change(checkout)
        self.git("add", "--all", folder=checkout)
        self.git("commit", "-q", "-m", "Edit", folder=checkout)
        self.git("push", "-q", folder=checkout)


class Member:
    def __init__(self, team, login, record, options):
        self._team, self.login = team, login
        world, home = team.world, Home.under(team.folder / login)
        world.github.set_token(f"token-of-{login}", login)
        home.config.parent.mkdir(exist_ok=True)
        home.config.write_text(f'{world.home.config.read_text()}\n[team]\nrecord = "{record}"\n')
        self._desk = Desk(home, **{"clock": world.clock, "transport": world.transport} | options)
        self._desk.user = f"unix-{login[::-1]}"

    @property
    def desk(self):
        self._team.monkeypatch.setenv("GH_TOKEN", f"token-of-{self.login}")
        return self._desk

    def sync(self):
        self._team.world.clock.sleep(60)
        result = sync(self.desk, REPO)
        assert not result.errors
        return result.record

    def queue(self):
        return load_queue(self.desk, REPO)

    def issue(self, ref):
        return assessment_of(self.desk, str(ref))

    def proposal(self, ref):
        return propose(self.desk, self.issue(ref))

    def accept(self, *refs):
        approve.approve(self.desk, [self.proposal(ref) for ref in refs])
        return apply.apply(self.desk).approvals


def git_over_http(folder, credentials):
    """Serves the folder's repositories by `git http-backend`. It repeats a wrong password."""

    def answer(request):
        given = base64.b64decode(request.headers.get("authorization", "")[6:]).decode()
        if given != credentials:
            return httpx.Response(401, headers={"WWW-Authenticate": "Basic"}, text=f"Not {given}")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "demo",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.url.path,
            "QUERY_STRING": request.url.query.decode(),
            "CONTENT_TYPE": request.headers.get("content-type", ""),
        }
        reply = subprocess.check_output(
            ["git", "http-backend"], input=request.content, env=variables
        )
        head, _, body = reply.partition(b"\r\n\r\n")
        headers = [line.split(": ", 1) for line in head.decode().splitlines()]
        return httpx.Response(200, headers=headers, content=body)

    return serve(httpx.MockTransport(answer))


@pytest.fixture
def team(world, tmp_path, monkeypatch):
    return Team(world, tmp_path, monkeypatch)
