"""From a finished job to why: its profile, its JIT code, or an experiment."""

import shlex
from collections.abc import Callable
from typing import Any

from perftriage.core.desk.jobs.prepare import job_for, on_both_sides, on_the_bad_commit, plan_after
from perftriage.core.errors import InputError
from perftriage.core.model.job import Job, JobKind, Variables, parse_variables, spell
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.screens.jobs.launch import offer
from perftriage.tui.screens.jobs.products import ProductPage
from perftriage.tui.shell import Shell
from perftriage.tui.text import jobs

_BOTH, _BAD = "both", "bad"


def explain(shell: Shell, job: Job, page: type[ProductPage[Any]]) -> None:
    """Shows the profile or the code of what this job found, and offers to make it if need be."""
    kind = page.KIND

    def show(found: Job) -> None:
        shell.open(page(found.id))

    async def show_or_offer(culprit: str | None) -> None:
        desk = shell.desk
        spec = await shell.network(lambda: plan_after(desk, job, culprit, kind))
        if found := await shell.store(lambda: job_for(desk, spec)):
            show(found)
        else:
            offer(shell, f"{kind.capitalize()} job {job.id}", lambda: spec, show)

    if job.request.kind is kind:
        show(job)
    else:
        _with_culprit(shell, job, lambda culprit: shell.start(show_or_offer(culprit)))


def experiment(shell: Shell, job: Job) -> None:
    """Offers to verify what this job found again, under one of the settings' experiments."""
    known = shell.desk.settings.lab.experiments

    def ask_what(culprit: str | None) -> None:
        choices = [Choice(name, detail=text) for name, text in known.items() if text]
        question = "Which experiment? NAME=VALUE will do too."
        shell.open(Pick(question, choices, lambda c: ask_how(culprit, c[0]), open_ended=True))

    def ask_how(culprit: str | None, chosen: str) -> None:
        variables = _variables(known.get(chosen, chosen))
        if job.request.range.baseline == job.request.range.compare:
            launch(culprit, variables, _BAD)
            return
        choices = [
            Choice(_BOTH, "Both commits with it", "does the regression remain?"),
            Choice(_BAD, "The bad commit, without and with it", "what does it change?"),
        ]
        shell.open(Pick(spell(variables), choices, lambda c: launch(culprit, variables, c[0])))

    def launch(culprit: str | None, variables: Variables, how: str) -> None:
        vary = on_both_sides if how == _BOTH else on_the_bad_commit
        offer(
            shell,
            f"Experiment on job {job.id}",
            lambda: vary(plan_after(shell.desk, job, culprit, JobKind.VERIFY), variables),
        )

    _with_culprit(shell, job, ask_what)


def _variables(text: str) -> Variables:
    try:
        return parse_variables(shlex.split(text) or [text])
    except ValueError as error:
        raise InputError(f"{text!r} cannot be read: {error}.") from error


def _with_culprit(shell: Shell, job: Job, then: Callable[[str | None], object]) -> None:
    if job.result is None:
        raise InputError(f"Job {job.id} has not finished. This starts from its result.")
    culprits = job.result.culprits
    if len(culprits) > 1:
        choices = [Choice(culprit.sha, jobs.culprit_line(culprit)) for culprit in culprits]
        shell.open(Pick("Which culprit?", choices, lambda chosen: then(chosen[0])))
    else:
        then(culprits[0].sha if culprits else None)
