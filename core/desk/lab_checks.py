"""For `doctor`: can each host be reached, and is there something to run on it?"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from perftriage.core.desk import Desk
from perftriage.core.desk.equipment import host_for, host_names
from perftriage.core.desk.measurable import why_unmeasurable
from perftriage.core.errors import PerftriageError
from perftriage.core.lab.quiet import Quiet
from perftriage.core.model.filing import Config

Check = tuple[str, bool, str]  # name, ok, detail


def check_lab(desk: Desk) -> list[Check]:
    with ThreadPoolExecutor() as pool:
        hosts = list(pool.map(lambda name: _check_host(desk, name), host_names(desk.settings)))
    return [_check_recipe(desk), *hosts]


def _check_recipe(desk: Desk) -> Check:
    lab = desk.settings.lab
    if not lab.run:
        # A console that only triages is in good health.
        return "recipe", True, "none; set [lab] run to verify and bisect issues"
    problem = why_unmeasurable(desk.settings, Config())
    return "recipe", not problem, problem or f"runs {lab.run}"


def _check_host(desk: Desk, name: str) -> Check:
    try:
        with closing(host_for(desk, name, "", os.urandom(8).hex(), Quiet())) as host:
            platform = host.open()
    except PerftriageError as error:
        return f"host {name}", False, str(error)
    return f"host {name}", True, f"{platform.machine}, {platform.os}/{platform.arch}"
