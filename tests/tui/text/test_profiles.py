"""How a profile's rows are named."""

from perftriage.core.desk.jobs.profiles import find_function
from perftriage.core.model.profile import Change, Function, Profile, Spread
from perftriage.tui.text.profiles import function_row


def test_namesakes_are_told_apart_and_found_by_their_rows():
    time = Change(Spread(1e6, 0), Spread(2e6, 0), 1)
    sums = [(f"Shop.Checkout.Totals.Work::Sum({given})", "jit") for given in ("int32", "int64")]
    names = [("total", "cart.py"), ("total", "tax.py"), *sums]
    profile = Profile(4, time, tuple(Function(*name, time) for name in names), ())

    rows = [str(function_row(function, profile, 80))[3:33] for function in profile.functions]

    assert list(map(str.strip, rows)) == [
        "total in cart.py",
        "total in tax.py",
        "Work::Sum(int32)",
        "Work::Sum(int64)",
    ]
    assert tuple(find_function(profile, row.strip()) for row in rows) == profile.functions
