"""The simulated GitHub's one GraphQL mutation. It fails with status 200, as the real one does."""

import re

import httpx

from perftriage.core.sandbox.github.replies import Call, reply
from perftriage.core.sandbox.github.state import GitHubState, IssueEntry, Repo

_TRANSFER = re.compile(r"transferIssue\(.*issueId: *\$(\w+).*repositoryId: *\$(\w+)", re.DOTALL)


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
