from tests.support.fleet import fleet, served_fleet  # noqa: F401
from tests.support.lab import lab  # noqa: F401
