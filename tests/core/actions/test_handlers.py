import subprocess
import sys

import pytest

from perftriage.core.actions.outbox.handlers import HANDLERS
from perftriage.core.model.approval import WriteProgress, WriteState
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import Write, WriteKind


@pytest.mark.parametrize("kind", WriteKind)
def test_every_kind_of_write_is_worded_and_is_reversed_or_says_why_not(kind):
    handler, write = HANDLERS[kind], Write(kind, names=("a",), repo="o/r")
    done = WriteProgress(WriteState.DONE, names=("a",), comment_id=1, result=IssueRef("o/r", 1))

    assert handler.summary(write) and handler.action(write)
    assert handler.inverse(write, done) or handler.what_stays(write, done)


def test_wording_a_plan_needs_no_http_client():
    script = "import sys, perftriage.core.actions.outbox.preview; print('httpx' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "False\n"
