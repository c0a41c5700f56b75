"""The latest investigation of each repository, kept in the journal."""

from msgspec.structs import replace

from perftriage.core.model.investigation import Investigation
from perftriage.core.store.facts import FactKind, never
from perftriage.core.store.journal import Journal

# By repository, not by issue.
INVESTIGATIONS = FactKind("investigation", Investigation, personal=True, bears=never)


def amend_investigation(journal: Journal, repo: str, **changes: object) -> None:
    """Changes only these fields, as its process and the console write different ones."""
    with journal.transaction():
        old = INVESTIGATIONS.get(journal, repo)
        if old and (new := replace(old, **changes)) != old:
            INVESTIGATIONS.put(journal, repo, new)
