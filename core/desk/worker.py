"""The entry point of the processes that `background.spawn` starts."""

import importlib
import sys

import msgspec

from perftriage.core.desk.background import Order
from perftriage.core.errors import PerftriageError


def main() -> None:
    order = msgspec.json.decode(sys.argv[1], type=Order)
    module, _, function = order.task.partition(":")
    task = getattr(importlib.import_module(f"perftriage.core.desk.{module}"), function)
    try:
        task(order.open_desk(), *order.arguments)
    except PerftriageError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
