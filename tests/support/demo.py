"""Copies of the demo, which is slow to build."""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from perftriage.core.clock import HOUR, Clock
from perftriage.core.home import Home
from perftriage.core.sandbox.demo import ensure_demo
from perftriage.core.sandbox.demo.build import build
from tests.support.clock import FakeClock


@cache
def _sandbox(hour):
    folder = TemporaryDirectory(prefix="perftriage-demo-")
    build(Path(folder.name), FakeClock(hour))
    return folder


def copy_sandbox(source, target, shared=("pages",)):
    """What is `shared` is only linked, so no test may change it."""
    shutil.copytree(source, target, ignore=lambda at, _: shared if Path(at) == source else ())
    for name in shared:
        (target / name).symlink_to(source / name)


def demo_home(folder, clock=None):
    home, hour = Home.under(folder).demo(), (clock or Clock()).now() // HOUR * HOUR
    copy_sandbox(Path(_sandbox(hour).name), home.sandbox)
    ensure_demo(home, clock)
    return home
