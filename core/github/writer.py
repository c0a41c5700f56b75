"""Writing to GitHub. Only the outbox holds a Writer. Each method sends exactly one request."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from perftriage.core.github.errors import RefusedError, UnclearError
from perftriage.core.github.http import GitHubSession, parse_json
from perftriage.core.github.shapes import field, names_in, read_comment, read_issue
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.model.plan import CloseReason

TRANSFER_MUTATION = """
mutation($i: ID!, $r: ID!) {
  transferIssue(input: {issueId: $i, repositoryId: $r, createLabelsIfMissing: false}) {
    issue { id number url repository { nameWithOwner } labels(first: 100) { nodes { name } } }
  }
}
"""
# Any other GraphQL error may have come after the issue moved.
_PLAIN_REFUSALS = {"NOT_FOUND", "FORBIDDEN", "UNPROCESSABLE", "INSUFFICIENT_SCOPES"}


class Writer:
    def __init__(self, wire: GitHubSession) -> None:
        self._wire = wire

    def comment(self, ref: IssueRef, body: str) -> int:
        """The new comment's id."""
        if created := read_comment(self._send("POST", f"{_path(ref)}/comments", {"body": body})):
            return created.id
        raise UnclearError("GitHub's reply does not say which comment it created.")

    def delete_comment(self, repo: str, comment_id: int) -> None:
        self._send("DELETE", f"repos/{repo}/issues/comments/{comment_id}")

    def add_labels(self, ref: IssueRef, names: Sequence[str]) -> tuple[str, ...]:
        """The issue's labels afterwards. GitHub creates a label that does not exist."""
        return names_in(self._send("POST", f"{_path(ref)}/labels", {"labels": names}), "name")

    def remove_label(self, ref: IssueRef, name: str) -> tuple[str, ...]:
        """The issue's labels afterwards."""
        return names_in(self._send("DELETE", f"{_path(ref)}/labels/{quote(name, safe='')}"), "name")

    def assign(self, ref: IssueRef, logins: Sequence[str]) -> tuple[str, ...]:
        """The assignees afterwards. GitHub ignores people who cannot be assigned."""
        return self._change_assignees("POST", ref, logins)

    def unassign(self, ref: IssueRef, logins: Sequence[str]) -> tuple[str, ...]:
        """The assignees afterwards."""
        return self._change_assignees("DELETE", ref, logins)

    def close(self, ref: IssueRef, reason: CloseReason, original_id: int = 0) -> bool:
        """Whether it is closed afterwards. A duplicate's original goes by id, not by number."""
        change: dict[str, object] = {"state": "closed", "state_reason": reason.value}
        if original_id:
            change["duplicate_issue_id"] = original_id
        return field(self._send("PATCH", _path(ref), change), "state", "") != "open"

    def reopen(self, ref: IssueRef) -> bool:
        """Whether it is open afterwards."""
        change = {"state": "open", "state_reason": "reopened"}
        return field(self._send("PATCH", _path(ref), change), "state", "") != "closed"

    def create_issue(self, repo: str, title: str, body: str, labels: Sequence[str]) -> Issue:
        """Without push access, GitHub drops the labels silently."""
        issue = {"title": title, "body": body, "labels": labels}
        if created := read_issue(self._send("POST", f"repos/{repo}/issues", issue), repo):
            return created
        raise UnclearError("GitHub's reply does not say which issue it created.")

    def transfer(self, issue_node_id: str, repo: str, repo_node_id: str) -> IssueRef:
        """Where the issue is afterwards."""
        call = {"query": TRANSFER_MUTATION, "variables": {"i": issue_node_id, "r": repo_node_id}}
        reply = self._wire.write("POST", self._wire.graphql_url, call)
        document = parse_json(reply.content)
        moved = field(field(field(document, "data", {}), "transferIssue", {}), "issue", {})
        if number := field(moved, "number", 0):
            return IssueRef(repo, number)
        errors = field(document, "errors", [])
        types = {field(error, "type", "") for error in errors}
        said = self._wire.quote("; ".join(names_in(errors, "message"))) or "no reason given"
        if "RATE_LIMITED" in types or "rate limit" in said.lower() or "too quickly" in said:
            raise self._wire.rate_limit(reply)
        if types and types <= _PLAIN_REFUSALS:
            raise RefusedError(
                f"GitHub refused the transfer ({said}). "
                "It needs write access to both repositories, and the same owner."
            )
        raise UnclearError(f"GitHub did not confirm the transfer ({said}).")

    def _change_assignees(
        self, method: str, ref: IssueRef, logins: Sequence[str]
    ) -> tuple[str, ...]:
        issue = self._send(method, f"{_path(ref)}/assignees", {"assignees": logins})
        return names_in(field(issue, "assignees", []), "login")

    def _send(self, method: str, path: str, document: object = None) -> Any:
        content = self._wire.write(method, self._wire.url(path), document).content
        return parse_json(content) if content else None


def _path(ref: IssueRef) -> str:
    return f"repos/{ref.repo}/issues/{ref.number}"
