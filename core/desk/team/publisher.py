"""Our own facts, as colleagues may see them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import json
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk import Desk, audit
from perftriage.core.errors import ServiceError
from perftriage.core.model.evidence import Evidence, account_setup
from perftriage.core.model.job import without_logs
from perftriage.core.model.team import Fact
from perftriage.core.privacy import known_secrets, without_private_names, without_secrets
from perftriage.core.store import facts, issues, shared
from perftriage.core.store.jobs import JobRecord
from perftriage.core.team.public import Guard, public_record

_NO_ACCOUNT = "someone"


def note_deeds(desk: Desk, since: float) -> None:
    """Stores what our approvals have done since then as facts. The clock may have been set back."""
    with desk.journal.transaction():
        for deed in audit.own_deeds(desk, audit.entries(desk, since - DAY)):
            for key in {deed.issue, str(deed.became or deed.issue)}:
                facts.DEEDS.put(desk.journal, key, deed, deed.token)


def note_setup(desk: Desk, account: str, current: str) -> None:
    """Retires our earlier commands, so that what they cleared stops counting for colleagues too."""
    with desk.journal.transaction():
        for setup in set(shared.own_setups(desk.journal)) - {current}:
            facts.RETIRED.put(desk.journal, facts.LAB, True, account_setup(account, setup))
        facts.RETIRED.drop(desk.journal, facts.LAB, account_setup(account, current))


class Publisher:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._secrets = desk, known_secrets(desk.settings.team.record)

    @cached_property
    def account(self) -> str:
        """Who we are on GitHub. The login on this machine is private."""
        with suppress(ServiceError):
            return audit.known_login(self._desk) or self._desk.github.login()
        return _NO_ACCOUNT

    def public(self, key: str, own: Sequence[Fact]) -> Iterator[Fact]:
        """Leaves out a fact whose subject is private, since it would not be found by another."""
        known = list(self._on_github(key)) if own else []
        for fact in own:
            kind = facts.SHARED_KINDS[fact.kind]
            record = None if fact.record is None else kind.decode(fact.record)
            guard = self._guard(fact, record, known)
            if guard.scrub(fact.subject) == fact.subject:
                shown = record and kind.as_shared(record, self.account)
                text = fact.record and json.encode(public_record(shown, guard)).decode()
                yield replace(fact, record=text, author=self.account)

    def _on_github(self, key: str) -> Iterator[str]:
        """A test's name may hold what looks like a path, and must stay as it was filed."""
        filing = issues.get_filing(self._desk.cache, key)
        for test in filing.tests if filing else ():
            yield from (test.id, str(test.config))

    def _guard(self, fact: Fact, record: object, known: Sequence[str]) -> Guard:
        settings, hosts, logs = self._desk.settings, [], []
        logins = {fact.author, self._desk.user} - {""}
        credit = re.compile(rf"(?<=\bby )(?:{'|'.join(map(re.escape, logins))})(?![\w-])")
        if isinstance(record, Evidence):
            hosts, logs = [record.host], self._logs_quoted_by(record)
            known = [*known, record.test, record.commit.title if record.commit else ""]

        def scrub(text: str) -> str:
            if (text := without_logs(text, logs)) in known:
                return text
            text = without_secrets(credit.sub(lambda _: self.account, text), self._secrets)
            return without_private_names(text, settings, hosts, known)

        return Guard(self.account, logins, scrub)

    def _logs_quoted_by(self, record: Evidence) -> list[str]:
        """The first release's remarks say why a commit was skipped, in its build's own words."""
        if record.job is None or not record.remarks:
            return []
        return JobRecord(self._desk.journal, record.job).problems()
