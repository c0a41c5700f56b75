"""A Helix queue as a host.

The journal learns of a submission before Helix does, so a restart finds the job and never makes
a second one. Signed addresses stay in memory.
"""

import uuid
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.clock import MINUTE, Clock, format_duration
from perftriage.core.errors import LabError, NotFoundError
from perftriage.core.lab.helix import payload
from perftriage.core.lab.helix.api import HelixApi, JobReceipt, WorkItem
from perftriage.core.lab.helix.http import HelixSession
from perftriage.core.lab.helix.payload import Preparation
from perftriage.core.lab.hosts.host import HostLimits
from perftriage.core.lab.protocols import (
    Observer,
    Output,
    Platform,
    Recipe,
    Round,
    UnmeasurableError,
)
from perftriage.core.lab.systems import platform_in_name
from perftriage.core.model.filing import architecture, short_sha
from perftriage.core.model.job import Build, RemoteJob
from perftriage.core.text import one_line

_NOTES = "helix"
_ATTEMPTS = 3
_FIRST_POLL_SECONDS = 1.0
_POLL_SECONDS = 20.0
_CONSOLE_TAIL = 4000


class _Submission(Struct, frozen=True):
    key: str
    round: Round
    at: float
    receipt: JobReceipt | None = None  # None while it is unknown whether the request arrived


class _Notes(Struct, frozen=True):
    pending: _Submission | None = None
    built: tuple[str, ...] = ()


def why_unusable(platform: Platform) -> str:
    if platform.os == "Linux":
        return ""
    return (
        f"{platform.machine} runs {platform.os}, and a work item needs Linux. Choose another queue."
    )


class HelixHost:
    # A round waits in a queue, builds afresh and can be compared with no other machine's.
    min_round = 12
    warms_up = False  # each round builds all of its commits afresh, so none is colder than another

    def __init__(
        self,
        session: HelixSession,
        queue: str,
        clone: str,
        limits: HostLimits,
        deadline_minutes: float,
        clock: Clock,
        observer: Observer,
    ) -> None:
        self._session = session
        self._api = HelixApi(session, queue)
        self._queue = queue
        self._clone = clone
        self._limits = limits
        self._deadline = deadline_minutes * MINUTE
        self._clock = clock
        self._observer = observer
        self._platform = Platform("", "")
        self._prepared: dict[str, Preparation] = {}

    def open(self) -> Platform:
        queue = self._api.queue()
        if queue.is_available is False and self._notes.pending is None:
            raise LabError(f"{self._queue} takes no work now. Try later, or choose another queue.")
        system, arch = platform_in_name(self._queue)
        system = one_line(queue.operating_system_group or system)[:20].capitalize()
        arch = architecture(one_line(queue.architecture or arch)[:20])
        self._platform = Platform(system, arch, self._queue)
        return self._platform

    def built(self, recipe: Recipe) -> Collection[str]:
        return ()

    def measure(self, recipe: Recipe, round_: Round) -> None:
        if reason := why_unusable(self._platform):
            raise LabError(reason)
        for _ in range(_ATTEMPTS):
            submission = self._submitted(recipe, round_)
            if submission is None or submission.receipt is None:
                return
            job = submission.receipt.name
            item = self._wait(submission, job)
            results = self._api.result(job, payload.RESULTS) or b""
            outputs = payload.unpack(results, self._session.redact)
            is_full = any(output.ran_out_of_space for output in outputs.values())
            steps = map(payload.build_step, submission.round.commits)
            if not is_full and all(step in outputs for step in steps):
                try:
                    # A machine without a name must not pass for any other.
                    self._report(recipe, submission, outputs, _machine(item) or job)
                except LabError:
                    self._keep(None)  # or a resumed job would only read the same failure
                    raise
                self._keep(None)
                return
            self._observer.log(self._api.console(job)[-_CONSOLE_TAIL:])
            self._show(submission, "disk full" if is_full else "no results", _machine(item))
            self._keep(None)
        last = f"{job}, whose disk was full" if is_full else job
        raise LabError(
            f"{_ATTEMPTS} Helix jobs in a row left no results; the last was {last}. "
            "Read their console output in the job's log, then resume."
        )

    def cancel(self) -> None:
        submission = self._pending()
        if submission and submission.receipt:
            self._api.cancel(submission.receipt)
            self._show(submission, "cancelled")
        self._keep(None)

    def close(self) -> None:
        self._session.close()

    @property
    def _notes(self) -> _Notes:
        return self._observer.recall(_NOTES, _Notes) or _Notes()

    def _keep(self, submission: _Submission | None) -> None:
        self._observer.remember(_NOTES, replace(self._notes, pending=submission))

    def _pending(self) -> _Submission | None:
        submission = self._notes.pending
        if submission and submission.receipt is None:
            submission = replace(submission, receipt=self._api.find(submission.key))
            self._keep(submission)
        return submission

    def _submitted(self, recipe: Recipe, round_: Round) -> _Submission | None:
        """The round's job, new or from before a restart. None if a commit has just dropped out."""
        earlier = self._pending()
        if earlier and earlier.round.number != round_.number:
            earlier = None
        if earlier and earlier.receipt:
            return earlier
        if not all(self._prepare(recipe, commit) for commit in round_.commits):
            return None
        builds = {commit: self._prepared[commit] for commit in round_.commits}
        launches = list(recipe.launches(round_.places(""), self._observer))
        zipped = self._api.upload(payload.pack(builds, launches, self._limits))
        shared = [url for build in builds.values() for url in build.uploads]
        key = earlier.key if earlier else uuid.uuid4().hex
        submission = _Submission(key, round_, self._clock.now())
        self._keep(submission)
        receipt = self._api.submit(key, payload.COMMAND, zipped, shared, self._deadline)
        submission = replace(submission, receipt=receipt)
        self._keep(submission)
        self._show(submission, "submitted")
        return submission

    def _prepare(self, recipe: Recipe, commit: str) -> bool:
        """A commit's files are uploaded once, and serve all of its rounds."""
        if commit in self._prepared:
            return True
        self._observer.doing(f"Preparing {short_sha(commit)}")
        preparation = Preparation(self._platform, self._api.upload)
        try:
            if recipe.needs_checkout:
                preparation.check_out(self._clone, commit)
            recipe.build(commit, preparation, self._observer)
        except UnmeasurableError as error:
            self._observer.built(Build(commit, 0, str(error)))
            return False
        self._prepared[commit] = preparation
        return True

    def _wait(self, submission: _Submission, job: str) -> WorkItem:
        self._session.pause(_FIRST_POLL_SECONDS)
        while True:
            try:
                details = self._api.details(job)
            except NotFoundError:
                return WorkItem()  # it expired while we were away
            item = self._api.item(job) or WorkItem()
            state = one_line(item.state or "submitted")[:20].lower()
            self._show(submission, state, _machine(item))
            if details.errors and not item.has_ended:
                said = one_line(self._session.redact(details.errors[0].message or ""))[:200]
                self._show(submission, "failed")
                self._keep(None)
                raise LabError(f"Helix gave up on job {job} ({said}). Resume to submit it again.")
            if item.has_ended or details.finished:
                return item
            if self._clock.now() > submission.at + self._deadline:
                self.cancel()
                raise LabError(
                    f"Helix job {job} was still {state} after {format_duration(self._deadline)}, "
                    "and is cancelled. Resume, or raise [lab.helix] deadline_minutes."
                )
            self._observer.doing(f"Helix job {one_line(job)[:8]} is {state}")
            self._session.pause(_POLL_SECONDS)

    def _show(self, submission: _Submission, state: str, machine: str = "") -> None:
        if submission.receipt:
            job, commits = one_line(submission.receipt.name), tuple(submission.round.commits)
            self._observer.remote(RemoteJob(job, state, commits, machine))

    def _report(
        self, recipe: Recipe, submission: _Submission, outputs: Mapping[str, Output], machine: str
    ) -> None:
        rebuilds = {
            commit: self._report_build(commit, outputs[payload.build_step(commit)])
            for commit in submission.round.commits
        }
        for place in submission.round.places(machine):
            rebuild = rebuilds.pop(place.commit, None)
            if rebuild and rebuild.problem:
                run = replace(place, problem=rebuild.problem)
            elif output := outputs.get(payload.run_step(place.position)):
                self._log(output)
                run = recipe.read_launch(place, output, self._observer)
            else:
                continue
            spent = run.seconds + (rebuild.seconds if rebuild else 0)
            self._observer.ran(replace(run, seconds=spent))

    def _report_build(self, commit: str, output: Output) -> Build | None:
        """Reports a commit's first build. A later one is returned, as part of a run.

        That way it uses up time but not builds, and a stray failure does not discard its samples.
        """
        self._log(output)
        build = Build(commit, output.seconds)
        try:
            output.require_success("the build")
        except UnmeasurableError as error:
            build = replace(build, problem=str(error))
        notes = self._notes
        if commit in notes.built:
            return build
        self._observer.built(build)
        if not build.problem:
            self._observer.remember(_NOTES, replace(notes, built=(*notes.built, commit)))
        return None

    def _log(self, output: Output) -> None:
        if text := (output.stdout + output.stderr).strip():
            self._observer.log(text)


def _machine(item: WorkItem) -> str:
    return one_line(item.machine_name or "")[:80]
