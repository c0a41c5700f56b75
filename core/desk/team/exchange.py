"""Taking the team's facts from the record, and giving it ours.

Each side keeps whatever outranks its own, so neither the order of arrival nor git's history
matters. Whatever the record lacks or has lost is pushed by any journal that has it.
"""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.team.mirror import Mirror, RemoteError
from perftriage.core.desk.team.publisher import Publisher, note_deeds, note_setup
from perftriage.core.desk.team.status import RECORD_STATUS, bookmark_of, is_live
from perftriage.core.errors import GitError
from perftriage.core.home import private_folder
from perftriage.core.lab.requirements import current_setup
from perftriage.core.locks import holding
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.team import Fact, Hold, RecordStatus
from perftriage.core.store import facts, shared
from perftriage.core.team import entries
from perftriage.core.team.entries import EntryFlaw, IssueFile
from perftriage.core.text import counted

_PUSHES = 12  # while colleagues keep getting in first
_PAUSE_SECONDS = 0.1
_OF_A_LOOK = {facts.DRAFT_STEPS.kind, facts.SHORTLISTS.kind}
_REMEDIES = {
    EntryFlaw.DAMAGED: "Any journal that has the facts puts them back.",
    EntryFlaw.OVERSIZE: "They are larger than any fact should be.",
    EntryFlaw.NEWER: "Upgrade perftriage to use them.",
}


def fetch_record(desk: Desk) -> RecordStatus:
    return exchange(desk, Exchange.fetch)


def push_record(desk: Desk, earlier: RecordStatus | None = None) -> RecordStatus:
    """Uses the network only if there is something to push. It adds to an `earlier` status."""
    return earlier if earlier and earlier.error else exchange(desk, Exchange.push, earlier)


def exchange(
    desk: Desk, work: Callable[["Exchange"], object], earlier: RecordStatus | None = None
) -> RecordStatus:
    """Git's failures are told, not raised: everything else works offline. It does not refresh."""
    if not desk.settings.team.record:
        return RecordStatus()
    folder = private_folder(desk.home.cache_dir / "record")
    with holding(folder / "lock", "another exchange with the team's record", desk.say_waiting):
        session, error = Exchange(desk, folder), ""
        try:
            session.run(work)
        except GitError as cause:
            error = (
                f"The team's record is out of reach: {str(cause).rstrip('.')}. "
                "Nothing is lost, and the next sync catches up. Check [team] record."
            )
        before = earlier or RecordStatus()
        status = RecordStatus(
            before.received + session.received,
            before.sent + session.sent,
            tuple(dict.fromkeys((*before.notices, *session.notices()))),
            error,
        )
        if session.was_online or error:
            RECORD_STATUS.put(desk.cache, "", status)
    return status


class Exchange:
    """One turn at the record, under its lock."""

    def __init__(self, desk: Desk, folder: Path) -> None:
        self._desk, self._journal = desk, desk.journal
        address = _address(desk)
        # A token in the address may change from one night to the next.
        name = _hash(re.sub(r"(?<=://)[^/]*@", "", address))
        self._mirror = Mirror(folder / f"{name}.git", address)
        self._kinds = {kind: one.record_type for kind, one in facts.SHARED_KINDS.items()}
        # What was skipped as newer is read again after an upgrade.
        self._reader = _hash(f"{name} {version('perftriage')} {sorted(self._kinds)}")
        self._publisher = Publisher(desk)
        self._skipped: dict[str, list[EntryFlaw]] = {}  # by path
        self._unfit: set[str] = set()
        self._spellings: set[str] = set()  # of the repositories that were read
        self.bookmark = bookmark_of(desk)
        self.began_at = self.bookmark.commit
        self.received = self.sent = 0
        self.was_online = False

    @property
    def account(self) -> str:
        return self._publisher.account

    def run(self, work: Callable[["Exchange"], object]) -> None:
        try:
            self._mirror.open()
            work(self)
        except GitError as error:
            if isinstance(error, RemoteError) and self._mirror.is_whole():
                raise
            self._mirror.delete()
            self._mirror.open()
            work(self)

    def fetch(self) -> None:
        self.was_online = True
        tip = self._mirror.fetch()
        if (tip, self._reader) != (self.bookmark.commit, self.bookmark.reader):
            self._read(tip)
            self._tidy()

    def push(
        self, holder: str = "", hold: Hold | None = None, wanted: Collection[str] = ()
    ) -> bool:
        """Also sets or lifts a hold. False if another hold of its sort has something `wanted`.

        A push succeeds only on the commit that was last read, so no two holders get one issue.
        """
        if self._desk.read_only:
            return not self._is_taken(wanted, holder, hold)
        now = self._desk.clock.now()
        if not self._can_build_on_bookmark():
            self.fetch()
        note_deeds(self._desk, self.bookmark.deeds_until)
        if (setup := current_setup(self._desk.settings)) != self.bookmark.setup:
            note_setup(self._desk, self.account, setup)
        self._mark(deeds_until=now, setup=setup)
        refusals = 0
        for attempt in range(_PUSHES):
            if self._is_taken(wanted, holder, hold):
                return False
            base = self.bookmark.commit
            try:
                self._push_once(holder, hold)
            except RemoteError:
                self._desk.clock.sleep(random.uniform(0, _PAUSE_SECONDS * attempt))
                self.fetch()
                # A colleague's push may have held the server's lock, and not have shown yet.
                if (refusals := refusals + 1 if base == self.bookmark.commit else 0) > 1:
                    raise
            else:
                return True
        raise RemoteError("colleagues kept pushing first")

    def notices(self) -> Iterator[str]:
        counts = Counter(flaw for flaws in self._skipped.values() for flaw in flaws)
        for flaw, count in counts.items():
            first = next(path for path, flaws in self._skipped.items() if flaw in flaws)
            what = counted(count, f"{flaw} entry", f"{flaw} entries")
            yield f"Skipped {what} of the team's record, as in {first}. {_REMEDIES[flaw]}"
        if self._unfit:
            yield f"A fact about {min(self._unfit)} is too large or too odd to be shared."
        github = self._desk.settings.github
        ours = {github.issues, github.code}
        for other in sorted(self._spellings - ours):
            if other.lower() in map(str.lower, ours):
                yield f"Facts about {other} are not used. Everyone must spell it alike in [github]."

    def _can_build_on_bookmark(self) -> bool:
        commit = self.bookmark.commit
        return self.bookmark.reader == self._reader and (not commit or self._mirror.has(commit))

    def _is_taken(self, wanted: Collection[str], holder: str, hold: Hold | None) -> bool:
        now, is_writing = self._desk.clock.now(), bool(hold and hold.is_writing)
        others = (one for name, one in self.bookmark.holds.items() if name != holder)
        rivals = (one for one in others if one.is_writing == is_writing and is_live(one, now))
        return any(set(one.issues) & set(wanted) for one in rivals)

    def _read(self, tip: str) -> None:
        """The bookmark moves last, so that after a kill the same files are read again."""
        is_known = self._can_build_on_bookmark()
        paths = self._mirror.changed_paths(self.bookmark.commit if is_known else "", tip)
        holds = dict(self.bookmark.holds) if is_known else {}
        keys = {path: key for path in paths if (key := entries.key_at(path))}
        self._spellings |= {key.partition("#")[0] for key in keys.values()}
        holders = {path: holder for path in paths if (holder := entries.holder_at(path))}
        for files in self._mirror.read(tip, [*keys, *holders], entries.LARGEST_FILE):
            with self._journal.transaction():
                for path, content in files.items():
                    if path in keys:
                        self._merge(keys[path], self._parsed(keys[path], path, content))
                    elif hold := self._hold_in(path, content):
                        holds[holders[path]] = hold
                    else:
                        holds.pop(holders[path], None)
        with self._journal.transaction():
            if not is_known:
                absent = shared.issues_with_facts(self._journal) - set(keys.values())
                for key in filter(entries.path_of, absent):
                    facts.mark_unshared(self._journal, key)
            self._mark(reader=self._reader, commit=tip, holds=holds)

    def _parsed(self, key: str, path: str, content: bytes | None) -> IssueFile:
        if content is None:
            file = IssueFile([], [], [EntryFlaw.OVERSIZE])
        else:
            file = entries.read_file(key, content, self._kinds)
        if file.flaws:
            self._skipped[path] = file.flaws
        return file

    def _hold_in(self, path: str, content: bytes | None) -> Hold | None:
        if content == b"":
            return None
        found = EntryFlaw.OVERSIZE if content is None else entries.read_hold(content)
        if isinstance(found, Hold):
            return found
        self._skipped[path] = [found]
        return None

    def _merge(self, key: str, theirs: IssueFile) -> None:
        ours = [fact for fact, _ in shared.facts_of(self._journal, key)]
        if winners := entries.outranking(theirs.facts, ours):
            shared.receive(self._journal, key, winners)
            self.received += len(winners)
        if entries.outranking(ours, theirs.facts):
            facts.mark_unshared(self._journal, key)

    def _push_once(self, holder: str, hold: Hold | None) -> None:
        base, now = self.bookmark.commit, self._desk.clock.now()
        owed = shared.unshared(self._journal)
        keys = {path: key for key in owed if (path := entries.path_of(key))}
        files, count = {}, 0
        for some in self._mirror.read(base, list(keys), entries.LARGEST_FILE):
            for path, content in some.items():
                old = entries.read_file(keys[path], content or b"", self._kinds)
                if added := self._lacking(keys[path], old):
                    files[path], count = entries.write_file(old, added), count + len(added)
        holds = dict(self.bookmark.holds)
        if holder and holds.get(holder) != hold:
            holds = {name: h for name, h in holds.items() if name != holder and h.until > now}
            files |= {entries.hold_path(name): b"" for name in self.bookmark.holds - holds.keys()}
            if hold:
                holds[holder], files[entries.hold_path(holder)] = hold, entries.write_hold(hold)
        if files:
            why = f"Share {counted(count, 'fact')}" if count else "Say what is held"
            commit = self._mirror.commit(base, files, self.account, now, why)
            self.was_online = True
            self._mirror.push(commit, base)
            self._mark(commit=commit, holds=holds)
            self.sent += count
            self._tidy()
        shared.mark_shared(self._journal, owed)

    def _lacking(self, key: str, old: IssueFile) -> list[Fact]:
        """Our facts that outrank the file's, as they may be shown."""
        rows = dict(shared.facts_of(self._journal, key))
        if IssueSource.of_key(key) is IssueSource.DRAFT and {f.kind for f in rows} <= _OF_A_LOOK:
            return []  # what a person merely scanned is their own affair
        lacking = entries.outranking(rows, old.facts)
        own = self._publisher.public(key, [fact for fact in lacking if not rows[fact]])
        ours = entries.read_file(key, b"\n".join(map(entries.write_line, own)), self._kinds)
        if ours.flaws:
            self._unfit.add(key)
        return [*(fact for fact in lacking if rows[fact]), *ours.facts]

    def _mark(self, **changes: object) -> None:
        self.bookmark = replace(self.bookmark, **changes)
        shared.BOOKMARK.put(self._journal, "", self.bookmark)

    def _tidy(self) -> None:
        with suppress(GitError):
            self._mirror.tidy()


def _address(desk: Desk) -> str:
    """A folder's path starts at the settings' folder."""
    given = desk.settings.team.record.strip()
    is_remote = re.match(r"[^/]+:", given)
    return given if is_remote else str(desk.home.config_dir / Path(given).expanduser())


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
