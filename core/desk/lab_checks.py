"""For `doctor`: can each host be reached, and is there something to run on it?"""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from perftriage.core.desk import Desk
from perftriage.core.desk.equipment import build_cache_of, host_for, host_names
from perftriage.core.desk.jobs import list_jobs
from perftriage.core.desk.measurable import why_unequipped
from perftriage.core.errors import LabError, PerftriageError
from perftriage.core.lab.helix.host import HelixHost, why_unusable
from perftriage.core.lab.hosts.session import clean_environment
from perftriage.core.lab.quiet import Quiet
from perftriage.core.settings.loading import load_settings

_Outcome = tuple[str, bool, str]  # name, ok, detail

_GIT_SECONDS = 30


def check_lab(desk: Desk) -> list[_Outcome]:
    with ThreadPoolExecutor() as pool:
        hosts = list(pool.map(lambda name: _check_host(desk, name), host_names(desk.settings)))
    return [_check_recipe(desk), *hosts]


def _check_recipe(desk: Desk) -> _Outcome:
    lab = desk.settings.lab
    if not (lab.run or lab.recipe):
        # A console that only triages is in good health.
        return "recipe", True, "none; set [lab] run to verify and bisect issues"
    if (problem := why_unequipped(desk.settings)) or lab.run:
        return "recipe", not problem, problem or f"runs {lab.run}"
    if not _recipe_is_in_use(desk):
        return "recipe", True, f"{lab.recipe}; not used yet, so its addresses were not tried"
    try:
        if cache := build_cache_of(desk):
            cache.check()
        _check_repository("benchmarks", lab.dotnet.benchmarks, lab.dotnet.benchmarks_ref)
        if lab.dotnet.runtime:
            _check_repository("runtime", lab.dotnet.runtime, "HEAD")
    except PerftriageError as error:
        return "recipe", False, str(error)
    return "recipe", True, f"{lab.recipe}, {lab.dotnet.framework}; its addresses answer"


def _recipe_is_in_use(desk: Desk) -> bool:
    shipped = load_settings(Path(os.devnull)).lab.dotnet
    return desk.settings.lab.dotnet != shipped or any(job.request.recipe for job in list_jobs(desk))


def _check_repository(key: str, address: str, ref: str) -> None:
    is_commit = re.fullmatch("[0-9a-f]{40}", ref)  # which a listing of refs would not show
    command = ["git", "ls-remote", "--", address, "HEAD" if is_commit else ref]
    environment = {**clean_environment(), "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(command, capture_output=True, env=environment, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        said = "git is missing" if isinstance(error, OSError) else "no answer"
    else:
        if done.stdout:
            return
        said = done.stderr.decode(errors="replace").partition("\n")[0] or f"it has no {ref}"
    raise LabError(f"Cannot read the {key} repository ({said}). Check [lab.dotnet] {key}.")


def _check_host(desk: Desk, name: str) -> _Outcome:
    try:
        with closing(host_for(desk, name, "", os.urandom(8).hex(), Quiet())) as host:
            platform = host.open()
    except PerftriageError as error:
        return f"host {name}", False, str(error)
    if isinstance(host, HelixHost) and (problem := why_unusable(platform)):
        return f"host {name}", False, problem
    return f"host {name}", True, f"{platform.machine}, {platform.os}/{platform.arch}"
