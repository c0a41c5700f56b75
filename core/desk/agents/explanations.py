"""Keeping an agent's explanation, and a person's putting it into the hand-over comment."""

import re
import unicodedata
from contextlib import suppress

from perftriage.core.actions import manual
from perftriage.core.desk import Desk
from perftriage.core.desk.agents.access import fetch_in_range, fetch_range_hashes
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.sources.commits import HASH
from perftriage.core.desk.writes.stage import stage
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.explanation import LONGEST_EXPLANATION, Explanation
from perftriage.core.model.filing import same_commit
from perftriage.core.model.plan import Plan
from perftriage.core.privacy import known_secrets, without_secrets
from perftriage.core.store.facts import EXPLANATIONS
from perftriage.core.text import printable

MOST_KEPT = 5  # for one issue


def fetch_and_explain(
    desk: Desk, issue: Assessment, text: str, suspect: str | None = None
) -> Assessment:
    """Replaces the explanation of the same suspect, and one that had none."""
    text = without_secrets(_visible(text), known_secrets(desk.settings.team.record))
    if not 0 < len(text) <= LONGEST_EXPLANATION:
        raise InputError(
            f"An explanation has 1 to {LONGEST_EXPLANATION:,} characters, not {len(text):,}."
        )
    sha = fetch_in_range(desk, issue, suspect) if suspect else _implied(desk, issue, text)
    journal = desk.journal
    with journal.transaction():
        kept = EXPLANATIONS.get(journal, issue.key) or issue.explanations  # or its former key's
        others = [one for one in kept if one.suspect not in (sha, "") and one.text != text]
        newest_first = (Explanation(text, sha, desk.clock.now()), *others)
        EXPLANATIONS.put(journal, issue.key, newest_first[:MOST_KEPT])
    return fresh_assessment(desk, issue.key)


def _visible(text: str) -> str:
    """The person who approves it must see all that the next reader, or model, will."""
    shown = "".join(sign for sign in printable(text) if unicodedata.category(sign) != "Cf")
    return re.sub(r"\n\s*\n", "\n\n", shown.expandtabs(4)).strip()


def _implied(desk: Desk, issue: Assessment, text: str) -> str:
    """The only culprit, unless the text cites other commits of the range and not that one."""
    cited = [word for word in re.findall(r"\w+", text.lower()) if HASH.fullmatch(word)]
    hashes = []
    with suppress(PerftriageError):  # the text is worth keeping though the range cannot be read
        hashes = fetch_range_hashes(desk, issue) if cited else []
    named = [sha for word in cited for sha in hashes if same_commit(sha, word)]
    culprits = issue.firm_culprit_hashes
    if named:
        return next((sha for sha in named if sha in culprits), named[0])
    return culprits[0] if len(culprits) == 1 else ""


def stage_explanation(desk: Desk, key: str) -> str:
    """Stages the hand-over, with the explanation in its comment."""

    def edit(staged: Plan | None, issue: Assessment) -> Plan:
        plan = staged or propose(desk, issue)
        if staged and manual.only_claims(staged):
            plan = manual.after_claim(staged, propose(desk, issue))
        return manual.quote_explanations(plan, issue, desk.settings)

    return stage(desk, [key], edit)
