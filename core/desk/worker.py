"""The entry point of the processes that `background.spawn` starts."""

import gc
import sys
from collections.abc import Callable

import msgspec

from perftriage.core.desk.background import Task, WorkOrder
from perftriage.core.errors import PerftriageError


def _function_of(task: Task) -> Callable[..., object]:
    """Imports only what the task needs. The function takes the desk and the order's arguments."""
    match task:
        case Task.SYNC:
            from perftriage.core.desk.triage.sync import sync_in_background

            return sync_in_background
        case Task.OUTBOX:
            from perftriage.core.desk.writes.apply import execute_in_background

            return execute_in_background
        case Task.RECORD:
            from perftriage.core.desk.issues.sync import sync_record

            return sync_record
        case Task.JOB:
            from perftriage.core.desk.jobs.run import work

            return work
        case Task.INVESTIGATION:
            from perftriage.core.desk.investigation.run import investigate

            return investigate


def main() -> None:
    order = msgspec.json.decode(sys.argv[1], type=WorkOrder)
    # Imports make no garbage, so collecting would only delay the start, and later the exit.
    gc.disable()
    function = _function_of(order.task)
    gc.freeze()
    gc.enable()
    try:
        function(order.open_desk(), *order.arguments)
    except PerftriageError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
