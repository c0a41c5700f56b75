"""GitHub's routes for commits, pull requests and contents, answered from a real clone."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
from msgspec import Struct

from perftriage.core.git import GitFailedError, run_isolated

_UNPAGED_COMMITS = 250
_MOST_PER_PAGE = 100
_FILES_PER_PAGE = 300
_MOST_FILES = 3000
_LARGEST_PATCH = 400_000
_STATUSES = {"A": "added", "D": "removed", "R": "renamed"}
_FORMAT = "--format=%H%x00%P%x00%an%x00%ae%x00%aI%x00%cI%x00%B"
_OWN_NUMBER = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)$")

_Json = dict[str, Any]


class People(Struct, frozen=True):
    """Who is behind a pull request. An author whose name ends in [bot] is a bot."""

    author: str
    assignees: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


class _NotFound(Exception):
    pass


class CommitRoutes:
    """`people` is by pull request number, which a commit carries in its title as on GitHub."""

    def __init__(self, repo: str, clone: Path, people: Mapping[int, People]) -> None:
        self._repo = repo
        self._clone = clone
        self._people = people
        self._route = re.compile(rf"/repos/{re.escape(repo)}/(compare|commits|pulls|contents)/(.+)")

    def handle(self, request: httpx.Request) -> httpx.Response | None:
        """None when the request is for another route."""
        route = self._route.search(request.url.path)
        if request.method != "GET" or route is None:
            return None
        kind, rest = route.groups()
        try:
            if kind == "compare":
                return self._compare(request.url, rest)
            if kind == "contents":
                return self._contents(rest, request.url.params.get("ref", "HEAD"))
            if kind == "pulls":
                return httpx.Response(200, json=self._numbered_pull(rest))
            if rest.endswith("/pulls"):
                pull = self._pull(self._one(rest.removesuffix("/pulls")))
                return httpx.Response(200, json=[pull] if pull else [])
            return self._commit(request.url, rest)
        except (_NotFound, GitFailedError):
            if kind == "commits":
                return httpx.Response(422, json={"message": f"No commit found for SHA: {rest}"})
            return httpx.Response(404, json={"message": "Not Found"})

    def _git(self, *arguments: str) -> bytes:
        return run_isolated(self._clone, *arguments)

    def _log(self, revisions: str, *options: str) -> list[_Json]:
        output = self._git("log", "-z", _FORMAT, *options, "--end-of-options", revisions, "--")
        fields = output.decode(errors="replace").split("\0")
        return [self._describe(*fields[at : at + 7]) for at in range(0, len(fields) - 1, 7)]

    def _one(self, revision: str) -> _Json:
        return self._log(f"{revision}^{{commit}}", "-1")[0]

    def _describe(self, *fields: str) -> _Json:
        sha, parents, name, email, authored, committed, message = fields
        people = self._people.get(_pull_number(message))
        return {
            "sha": sha,
            "parents": [{"sha": parent} for parent in parents.split()],
            "author": _account(people.author) if people else None,
            "commit": {
                "message": message.rstrip("\n"),
                "author": {"name": name, "email": email, "date": authored},
                "committer": {"name": name, "email": email, "date": committed},
            },
        }

    def _compare(self, url: httpx.URL, ends: str) -> httpx.Response:
        base_name, _, head_name = ends.partition("...")
        base, head = self._one(base_name), self._one(head_name)
        shared = self._git("merge-base", base["sha"], head["sha"]).decode().strip()
        commits = self._log(f"{base['sha']}..{head['sha']}", "--reverse", "--topo-order")
        if shared == base["sha"]:
            status = "ahead" if commits else "identical"
        else:
            status = "diverged" if commits else "behind"
        if "page" in url.params or "per_page" in url.params:
            size = min(int(url.params.get("per_page", 30)), _MOST_PER_PAGE)
            shown, headers = _page(url, commits, size)
        else:
            shown, headers = commits[-_UNPAGED_COMMITS:], {}
        reply = {
            "status": status,
            "ahead_by": len(commits),
            "total_commits": len(commits),
            "base_commit": base,
            "merge_base_commit": self._one(shared),
            "commits": shown,
        }
        if url.params.get("page", "1") == "1":
            reply["files"] = self._files(shared, head["sha"])[:_FILES_PER_PAGE]
        return httpx.Response(200, json=reply, headers=headers)

    def _commit(self, url: httpx.URL, revision: str) -> httpx.Response:
        commit = self._one(revision)
        first_parent = [parent["sha"] for parent in commit["parents"][:1]]
        files = self._files(*first_parent, commit["sha"])[:_MOST_FILES]
        size = min(int(url.params.get("per_page", _FILES_PER_PAGE)), _FILES_PER_PAGE)
        shown, headers = _page(url, files, size)
        return httpx.Response(200, json={**commit, "files": shown}, headers=headers)

    def _files(self, *ends: str) -> list[_Json]:
        diff = ("diff-tree", "-r", "-M", "--root", "--no-commit-id")
        names = self._git(*diff, "-z", "--name-status", *ends).decode(errors="replace")
        patches = self._git(*diff, "-p", *ends).decode(errors="replace")
        fields = iter(names.split("\0"))
        sections = iter(re.split(r"(?m)^diff --git ", patches)[1:])
        files = []
        while letter := next(fields)[:1]:
            file: _Json = {"status": _STATUSES.get(letter, "modified")}
            if letter == "R":
                file["previous_filename"] = next(fields)
            if letter == "T":  # git shows a change of type as a removal and an addition
                next(sections)
            _, header, hunks = next(sections).partition("\n@@")
            patch = (header + hunks).strip("\n")
            added, deleted = patch.count("\n+"), patch.count("\n-")
            file |= {"filename": next(fields), "additions": added, "deletions": deleted}
            file["changes"] = added + deleted
            if 0 < len(patch) <= _LARGEST_PATCH:
                file["patch"] = patch
            files.append(file)
        return files

    def _pull(self, commit: _Json) -> _Json | None:
        message = commit["commit"]["message"]
        number = _pull_number(message)
        people = self._people.get(number)
        if people is None:
            return None
        return {
            "number": number,
            "title": message.partition("\n")[0].removesuffix(f" (#{number})"),
            "state": "closed",
            "merged_at": commit["commit"]["committer"]["date"],
            "merge_commit_sha": commit["sha"],
            "user": _account(people.author),
            "assignees": [_account(login) for login in people.assignees],
            "labels": [{"name": name} for name in people.labels],
            "base": {"repo": {"full_name": self._repo}},
        }

    def _numbered_pull(self, number: str) -> _Json:
        for commit in self._log("HEAD", "--fixed-strings", f"--grep=#{number}"):
            if (pull := self._pull(commit)) and str(pull["number"]) == number:
                return pull
        raise _NotFound

    def _contents(self, path: str, ref: str) -> httpx.Response:
        data = self._git("cat-file", "blob", f"{self._one(ref)['sha']}:{path}")
        content = base64.encodebytes(data).decode()
        reply = {"type": "file", "path": path, "size": len(data), "encoding": "base64"}
        return httpx.Response(200, json={**reply, "content": content})


def _pull_number(message: str) -> int:
    found = _OWN_NUMBER.search(message.partition("\n")[0])
    return int(found[1] or found[2]) if found else 0


def _account(login: str) -> _Json:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _page(url: httpx.URL, items: list[_Json], size: int) -> tuple[list[_Json], dict[str, str]]:
    number = int(url.params.get("page", 1))
    following = url.copy_set_param("page", number + 1)
    headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(items) else {}
    return items[(number - 1) * size : number * size], headers
