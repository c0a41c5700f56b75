"""The simulated GitHub's endpoints, with the real one's silent no-ops and side effects."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

import httpx
from msgspec.structs import replace

from perftriage.core.clock import parse_iso
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.sandbox.github.replies import (
    Call,
    RefusalError,
    comment_json,
    issue_json,
    labels_json,
    page_reply,
    reply,
    repo_json,
)
from perftriage.core.sandbox.github.state import GitHubState, IssueEntry, Repo

_IN_REPO = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)")
_IN_ISSUE = re.compile(r"/issues/(\d+)(/[a-z]+)?(?:/([^/]+))?")
_DEEPEST_OFFSET = 1000
_MOST_BODY_BYTES = 262_144
_MOST_ASSIGNEES = 10
_TRANSFER = re.compile(r"transferIssue\(.*issueId: *\$(\w+).*repositoryId: *\$(\w+)", re.DOTALL)


def answer(state: GitHubState, call: Call) -> httpx.Response:
    try:
        if not call.login and (call.method != "GET" or call.path == "/user"):
            raise RefusalError(401, "Requires authentication")
        if (call.method, call.path) == ("POST", "/graphql"):
            return answer_graphql(state, call)
        if (call.method, call.path) == ("GET", "/user"):
            if call.login.endswith("[bot]"):
                raise RefusalError(403, "Resource not accessible by integration")
            return reply(200, {"login": call.login, "type": "User"})
        found = _IN_REPO.fullmatch(call.path)
        repo = state.repo(found[1] or found[2]) if found else None
        if not found or repo is None or (repo.private and not call.login):
            raise _not_found()
        return _RepoRoutes(state, call, repo).answer(found[3])
    except RefusalError as refusal:
        return refusal.reply


def _not_found() -> RefusalError:
    return RefusalError(404, "Not Found")


def _per_page(call: Call) -> int:
    return min(int(call.params.get("per_page", 30)), 100)


def _paged(call: Call, items: Sequence[object]) -> httpx.Response:
    page, size = int(call.params.get("page", 1)), _per_page(call)
    following = {"page": page + 1} if len(items) > page * size else None
    return page_reply(call, items[(page - 1) * size : page * size], following)


def _checked_body(call: Call) -> str:
    body = str(call.document.get("body") or "")
    if len(body.encode()) > _MOST_BODY_BYTES:
        raise RefusalError(422, "Body is too long (maximum is 65536 characters)")
    return body


def _own_labels(state: GitHubState, repo: Repo, names: Sequence[str]) -> tuple[str, ...]:
    """Naming a label that does not exist creates it."""
    if repo.access != "push" and not all(map(repo.label, names)):
        raise RefusalError(403, "You do not have permission to create labels on this repository.")
    return tuple(filter(None, map(state.ensure_labels(repo, names).label, names)))


class _RepoRoutes:
    def __init__(self, state: GitHubState, call: Call, repo: Repo) -> None:
        self.state, self.call, self.repo = state, call, repo

    def answer(self, path: str) -> httpx.Response:
        match self.call.method, path.split("/")[1:]:
            case "GET", []:
                sql = "SELECT count(*) FROM issues WHERE repo = ? AND state = 'open'"
                open_count = self.state.rows(sql, self.repo.name)[0][0]
                about = repo_json(self.repo, open_count, bool(self.call.login))
                if self.call.login.endswith("[bot]"):
                    about["permissions"] = dict.fromkeys(("admin", "push", "triage", "pull"), False)
                return reply(200, about)
            case "GET", ["labels"]:
                return _paged(self.call, labels_json(self.repo.labels))
            case "GET", ["assignees", login]:
                return httpx.Response(
                    204 if login in (*self.repo.members, self.call.login) else 404
                )
            case "GET", ["issues"]:
                return self._list_issues()
            case "GET", ["issues", "comments"]:
                return self._list_comments()
            case "POST", ["issues"]:
                return self._create_issue()
            case "DELETE", ["issues", "comments", comment_id]:
                return self._delete_comment(comment_id)
        if found := _IN_ISSUE.fullmatch(path):
            entry = self._entry(int(found[1]), found[2])
            routes = _IssueRoutes(self.state, self.call, self.repo, entry)
            return routes.answer(found[2] or "", unquote(found[3] or ""))
        raise _not_found()

    def _entry(self, number: int, part: str | None) -> IssueEntry:
        entry = self.state.entry(IssueRef(self.repo.name, number))
        if entry is None or (entry.moved_to and part and self.call.method == "GET"):
            raise _not_found()
        if entry.deleted:
            raise RefusalError(410, "This issue was deleted")
        if entry.moved_to and (target := self.state.repo(entry.moved_to.repo)):
            location = f"{self.call.api}/repositories/{target.id}/issues/{entry.moved_to.number}"
            raise RefusalError(301, "Moved Permanently", {"Location": "" if part else location})
        return entry

    def _list_issues(self) -> httpx.Response:
        params, size = self.call.params, _per_page(self.call)
        page = int(params.get("page", 1))
        offset = 0 if "after" in params else (page - 1) * size
        if offset >= _DEEPEST_OFFSET:
            raise RefusalError(422, "The page parameter is not supported for large datasets")
        column = "updated" if params.get("sort") == "updated" else "created"
        order, beyond = ("ASC", ">") if params.get("direction") == "asc" else ("DESC", "<")
        tests, values = self._filters()
        if cursor := params.get("after"):
            tests.append(f"({column}, id) {beyond} (?, ?)")
            values += map(int, cursor.split("_"))
        ordering = f"ORDER BY {column} {order}, id {order} LIMIT {size + 1} OFFSET {offset}"
        entries = self.state.entries(f"{' AND '.join(tests)} {ordering}", *values)
        following = None
        if len(entries) > size:
            last = entries[size - 1].issue
            moment = last.updated_at if column == "updated" else last.created_at
            following = {"page": page + 1, "after": f"{moment:.0f}_{last.id}"}
        api = self.call.api
        return page_reply(self.call, [issue_json(e, api) for e in entries[:size]], following)

    def _list_comments(self) -> httpx.Response:
        params, size = self.call.params, _per_page(self.call)
        page, since = int(params.get("page", 1)), parse_iso(params.get("since", "1970-01-01"))
        column = "changed" if params.get("sort") == "updated" else "c.created"
        way = "DESC" if "sort" in params and params.get("direction") == "desc" else "ASC"
        order = f"{column} {way}, c.id {way}"
        found = self.state.comments_in(self.repo, since, order, size + 1, (page - 1) * size)
        issues = f"{self.call.api}/repos/{self.repo.name}/issues"
        members = self.state.members(self.repo)
        items = [comment_json(c, members) | {"issue_url": f"{issues}/{n}"} for n, c in found[:size]]
        return page_reply(self.call, items, {"page": page + 1} if len(found) > size else None)

    def _filters(self) -> tuple[list[str], list[object]]:
        params = self.call.params
        state = params.get("state", "open")
        filters: list[tuple[str, object]] = [
            ("repo = ?", self.repo.name),
            ("state != ?", "gone") if state == "all" else ("state = ?", state),
        ]
        if since := params.get("since"):
            filters.append(("updated >= ?", parse_iso(since)))
        for label in filter(None, params.get("labels", "").split(",")):
            filters.append(("instr(labels, ?)", f"\n{label.lower()}\n"))
        return [test for test, _ in filters], [value for _, value in filters]

    def _create_issue(self) -> httpx.Response:
        document = self.call.document
        if not document.get("title"):
            raise RefusalError(422, "Validation Failed")
        # Without push access, labels are dropped silently.
        asked = document.get("labels", ()) if self.repo.access == "push" else ()
        labels = _own_labels(self.state, self.repo, asked)
        body = _checked_body(self.call)
        issue = Issue("", document["title"], body, author=self.call.login, labels=labels)
        entry = self.state.insert(self.repo, issue)
        self.state.run_bot(self.repo, entry)
        return reply(201, issue_json(entry, self.call.api))

    def _delete_comment(self, comment_id: str) -> httpx.Response:
        holder = "repo = ? AND id = (SELECT issue FROM comments WHERE id = ?)"
        for entry in self.state.entries(holder, self.repo.name, comment_id):
            self.state.rows("DELETE FROM comments WHERE id = ?", comment_id)
            self.state.change(entry, comment_count=entry.issue.comment_count - 1)
            return httpx.Response(204)
        raise _not_found()


class _IssueRoutes:
    def __init__(self, state: GitHubState, call: Call, repo: Repo, entry: IssueEntry) -> None:
        self.state, self.call, self.repo, self.entry = state, call, repo, entry
        self.issue = entry.issue

    def answer(self, part: str, name: str) -> httpx.Response:
        if (self.call.method, part) == ("DELETE", "/labels") and name:
            return self._remove_label(name)
        routes: dict[tuple[str, str], Callable[[], httpx.Response]] = {
            ("GET", ""): lambda: self._reply(200, self.entry),
            ("PATCH", ""): self._edit,
            ("GET", "/comments"): self._list_comments,
            ("POST", "/comments"): self._comment,
            ("GET", "/labels"): lambda: _paged(self.call, labels_json(self.issue.labels)),
            ("POST", "/labels"): self._add_labels,
            ("POST", "/assignees"): self._assign,
            ("DELETE", "/assignees"): self._unassign,
        }
        if name or (route := routes.get((self.call.method, part))) is None:
            raise _not_found()
        return route()

    def _reply(self, status: int, entry: IssueEntry) -> httpx.Response:
        return reply(status, issue_json(entry, self.call.api))

    def _require_triage(self) -> None:
        if self.repo.access == "read":
            needed = {"X-Accepted-GitHub-Permissions": "issues=write"}
            raise RefusalError(403, "Resource not accessible by personal access token", needed)

    def _edit(self) -> httpx.Response:
        self._require_triage()
        document, entry = self.call.document, self.entry
        if "labels" in document:
            labels = _own_labels(self.state, self.repo, document["labels"])
            entry = self.state.change(entry, labels=labels)
        # The reason is ignored unless the state changes.
        if document.get("state") == "closed" and self.issue.is_open:
            entry = replace(entry, duplicate_of=document.get("duplicate_issue_id", 0))
            if entry.duplicate_of and not self.state.entries("id = ?", entry.duplicate_of):
                raise RefusalError(422, "Validation Failed")
            reason = document.get("state_reason") or "completed"
            entry = self.state.change(entry, is_open=False, state_reason=reason)
        elif document.get("state") == "open" and not self.issue.is_open:
            entry = self.state.change(entry, is_open=True, state_reason="reopened")
            self.state.run_bot(self.repo, entry)
        return self._reply(200, entry)

    def _list_comments(self) -> httpx.Response:
        since = parse_iso(self.call.params.get("since", "1970-01-01"))
        comments = [c for c in self.state.comments(self.entry) if (c.updated_at or 0) >= since]
        members = self.state.members(self.repo)
        return _paged(self.call, [comment_json(comment, members) for comment in comments])

    def _comment(self) -> httpx.Response:
        if self.issue.locked and self.repo.access != "push":
            raise RefusalError(403, "Unable to create comment because issue is locked.")
        if not (body := _checked_body(self.call)).strip():
            raise RefusalError(422, "Body cannot be blank")
        comment = self.state.add_comment(self.entry, self.call.login, body)
        return reply(201, comment_json(comment, self.state.members(self.repo)))

    def _add_labels(self) -> httpx.Response:
        self._require_triage()
        added = _own_labels(self.state, self.repo, self.call.document.get("labels", ()))
        return self._set_labels(tuple(dict.fromkeys(self.issue.labels + added)))

    def _remove_label(self, name: str) -> httpx.Response:
        self._require_triage()
        left = tuple(label for label in self.issue.labels if label.lower() != name.lower())
        if left == self.issue.labels:
            raise RefusalError(404, "Label does not exist")
        return self._set_labels(left)

    def _set_labels(self, labels: tuple[str, ...]) -> httpx.Response:
        self.state.change(self.entry, labels=labels)
        return reply(200, labels_json(labels))

    def _asked_assignees(self) -> list[str]:
        return self.call.document.get("assignees", []) if self.repo.access == "push" else []

    def _assign(self) -> httpx.Response:
        commenters = (comment.author for comment in self.state.comments(self.entry))
        assignable = {self.call.login, *self.repo.members, *commenters}
        added = tuple(login for login in self._asked_assignees() if login in assignable)
        assignees = tuple(dict.fromkeys(self.issue.assignees + added))[:_MOST_ASSIGNEES]
        return self._reply(201, self.state.change(self.entry, assignees=assignees))

    def _unassign(self) -> httpx.Response:
        left = tuple(who for who in self.issue.assignees if who not in self._asked_assignees())
        return self._reply(200, self.state.change(self.entry, assignees=left))


def graphql_error(error_type: str, message: str) -> httpx.Response:
    error = {"type": error_type, "message": message} if error_type else {"message": message}
    return reply(200, {"data": {"transferIssue": None}, "errors": [error]})


def answer_graphql(state: GitHubState, call: Call) -> httpx.Response:
    query, variables = call.document.get("query", ""), call.document.get("variables", {})
    if not (found := _TRANSFER.search(query)):
        return graphql_error("", "Only transferIssue is simulated.")
    issue_id, repo_id = (str(variables.get(name))[2:] for name in found.groups())
    entries, target = state.entries("id = ? AND state != 'gone'", issue_id), state.repo(repo_id)
    source = state.repo(entries[0].issue.repo) if entries else None
    if source is None or target is None or entries[0].is_pull:
        return graphql_error("NOT_FOUND", "Could not resolve to a node with that global id")
    if refusal := _refusal(entries[0], source, target):
        return refusal
    if re.search("createLabelsIfMissing: *true", query):
        target = state.ensure_labels(target, entries[0].issue.labels)
    moved = state.move(entries[0], target).issue
    issue = {
        "id": moved.node_id,
        "number": moved.number,
        "url": moved.url,
        "repository": {"nameWithOwner": moved.repo},
        "labels": {"nodes": [{"name": name} for name in moved.labels]},
    }
    return reply(200, {"data": {"transferIssue": {"issue": issue}}})


def _refusal(entry: IssueEntry, source: Repo, target: Repo) -> httpx.Response | None:
    if source.access != "push" or target.access != "push":
        return graphql_error("FORBIDDEN", "You need write access to both repositories")
    if source.name.split("/")[0] != target.name.split("/")[0] or source.id == target.id:
        return graphql_error("UNPROCESSABLE", "The target must be another repository of its owner")
    if source.private and not target.private:
        return graphql_error("UNPROCESSABLE", "A private issue cannot become public")
    if not entry.issue.is_open:
        return graphql_error("UNPROCESSABLE", "Only open issues can be transferred")
    return None
