"""Checks of everything that the console depends on."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.derive.unread import failures_of
from perftriage.core.desk import Desk
from perftriage.core.desk.investigation.coverage import queue_coverage
from perftriage.core.desk.issues.inputs import fetch_filed_histories, filing_of, open_sources
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.issues.stored import queue_repo
from perftriage.core.desk.jobs.hosts_and_recipes import host_for, host_names
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.sources.histories import keep_sample
from perftriage.core.desk.sources.history_health import (
    health_of,
    health_warnings,
    history_health,
    is_mostly_unread,
    most_failed,
)
from perftriage.core.desk.team.exchange import fetch_record
from perftriage.core.errors import (
    AuthError,
    GitError,
    PerftriageError,
    StoreError,
)
from perftriage.core.git import Git
from perftriage.core.github.http import HOW_TO_SIGN_IN
from perftriage.core.history.pages.source import PageSource
from perftriage.core.lab.helix.host import HelixHost, why_unusable
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.lab.requirements import why_unequipped
from perftriage.core.model.issue import APP_LOGIN
from perftriage.core.model.series import Series
from perftriage.core.settings.load import load_settings
from perftriage.core.store.journal import network_warning
from perftriage.core.text import counted

_REPORTS_TO_TRY = 7  # a page may be missing without anything being wrong


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str


def check_lab(desk: Desk, found: dict[str, str] | None = None) -> list[Check]:
    """Notes the platform of each usable host in `found`."""
    names, found = host_names(desk.settings), {} if found is None else found
    with ThreadPoolExecutor() as pool:
        hosts = list(pool.map(lambda name: _check_host(desk, name, found), names))
    return [_check_recipe(desk), *hosts]


def _check_coverage(desk: Desk, found: dict[str, str]) -> Iterator[Check]:
    """A platform without a host is no fault: its issues wait, or are handed over."""
    if why_unequipped(desk.settings) or not (repo := desk.settings.github.issues):
        return
    coverage = queue_coverage(desk, load_queue(desk, repo).rows.values(), found=found)
    unknown = "no issue is stored yet, so it is not known. Run `perftriage sync`."
    yield Check("coverage", True, f"the hosts cover {coverage}" if coverage.issues else unknown)


def _check_recipe(desk: Desk) -> Check:
    lab = desk.settings.lab
    if not (lab.run or lab.recipe):
        # A console that only triages is in good health.
        return Check("recipe", True, "none; set [lab] run to verify and bisect issues")
    if (problem := why_unequipped(desk.settings)) or lab.run:
        return Check("recipe", not problem, problem or f"runs {lab.run}")
    kind, shipped = RECIPES[lab.recipe], load_settings(Path(os.devnull)).lab
    is_changed = kind.own_settings(lab) != kind.own_settings(shipped)
    if not (is_changed or any(job.request.recipe == lab.recipe for job in list_jobs(desk))):
        return Check("recipe", True, f"{lab.recipe}; not used yet, so its addresses were not tried")
    return _check("recipe", lambda: kind.check(lab, desk.transport, desk.clock))


def _check_host(desk: Desk, name: str, found: dict[str, str]) -> Check:
    try:
        with closing(host_for(desk, name, "", os.urandom(8).hex(), SilentObserver())) as host:
            platform = host.open()
    except PerftriageError as error:
        return Check(f"host {name}", False, str(error))
    if isinstance(host, HelixHost) and (problem := why_unusable(platform)):
        return Check(f"host {name}", False, problem)
    found[name] = f"{platform.os}/{platform.arch}"
    return Check(f"host {name}", True, f"{platform.machine}, {found[name]}")


def checks(desk: Desk) -> Iterator[Check]:
    """Each is yielded as it ends, because some wait for a network."""
    settings = desk.settings
    yield Check("settings", True, f"profile {settings.profile}")
    yield _check("journal", lambda: _journal(desk))
    yield _check("token", lambda: _token(desk))
    yield _check("issues", lambda: _repository(desk, queue_repo(desk)))
    if settings.github.code_repo != settings.github.issues:
        yield _check("code", lambda: _repository(desk, settings.github.code_repo))
    if "pages" in settings.history.sources and settings.history.origins:
        yield _check_history(desk)
    if settings.team.record:
        status = fetch_record(desk)
        said = status.error or " ".join(status.notices) or "can be fetched"
        yield Check("record", not status.error, said)
    yield _check("clone", lambda: _clone(settings.code.clone))
    found: dict[str, str] = {}
    yield from check_lab(desk, found)
    yield from _check_coverage(desk, found)


def _check(name: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(name, True, examine())
    except PerftriageError as error:
        return Check(name, False, str(error))


def _journal(desk: Desk) -> str:
    if (verdict := desk.journal.value("PRAGMA quick_check(1)")) != "ok":
        raise desk.journal.damaged(verdict)
    if warning := network_warning(desk.home.journal):
        raise StoreError(warning)
    return "intact"


def _token(desk: Desk) -> str:
    if not desk.github.has_token:
        return f"no token, so only reading works. {HOW_TO_SIGN_IN}"
    login = desk.github.login()
    return f"signed in as {'a GitHub App' if login == APP_LOGIN else login}"


def _repository(desk: Desk, repo: str) -> str:
    rights = desk.github.permissions(repo)
    if not desk.github.has_token:
        return f"{repo} can be read"
    must_write = repo == desk.settings.github.issues and not desk.read_only
    if rights and not rights.triage and must_write:
        raise AuthError(f"You can only read {repo}. Ask for triage access, or use --read-only.")
    may_write = desk.github.token_may_write(repo)
    if may_write is False:
        lack = f"This token can only read {repo}. Give it the `repo` scope"
        if must_write:
            raise AuthError(f"{lack}, or use --read-only.")
        return f"{lack} to write there."
    if rights and not rights.push:
        account = f"{repo}: no write access, so no transfers"
    elif rights:
        account = f"{repo}: write access" if may_write else f"{repo}: your account can write"
    else:
        account = f"{repo} can be read"
    unknown = "GitHub does not say whether this token can write: it needs Issues, read and write."
    return account if may_write else f"{account}. {unknown}"


def _check_history(desk: Desk) -> Check:
    """Reads the newest reports and a page of each, and adds what the last sync could not read."""
    repo = queue_repo(desk)
    try:
        newest = next(desk.github.issue_pages(repo), [])
    except PerftriageError as error:
        return Check("history", False, str(error))
    filings = ((issue, filing) for issue in newest if (filing := filing_of(issue)))
    keep = partial(keep_sample, desk)
    source = PageSource(desk.settings.history, desk.transport, desk.clock, keep_sample=keep)
    reports, read = [], []
    with closing(source), open_sources(desk) as sources:
        for issue, filing in islice(filings, _REPORTS_TO_TRY):
            timed = [test for test in filing.tests if not test.counter] or filing.tests
            sample = replace(filing, tests=tuple(timed[:1]), odd_names=filing.odd_names[:1])
            is_linked = any(test.history_url for test in sample.tests)
            found = fetch_filed_histories([source] if is_linked else sources, sample)
            reports.append(failures_of(desk.settings, issue, sample, found))
            read += [
                f"read {counted(len(history.values), 'point')} from the page of {name}"
                for name, history in found.items()
                if isinstance(history, Series) and history.page
            ]
    said = read[:1]
    if warnings := health_warnings(desk, health_of(reports)):
        said.append(f"In a sample of {counted(len(reports), 'new report')}: {' '.join(warnings)}")
    if warnings := health_warnings(desk, history_health(desk, repo)):
        said.append(f"At the last sync: {' '.join(warnings)}")
    failed = most_failed(reports, [one.tried for one in reports]) or is_mostly_unread(desk, repo)
    detail = ". ".join(part.removesuffix(".") for part in said)
    return Check("history", not failed, detail or "not tried: no recent report links to a page")


def _clone(folder: str) -> str:
    if folder:
        git = Git(Path(folder))
        return f"{git.folder}{' (shallow)' * git.is_shallow}"
    if shutil.which("git") is None:
        raise GitError("git is not on PATH. Install it to read a clone and to run jobs.")
    return "none; commits come from the API. Set [code] clone for speed."
