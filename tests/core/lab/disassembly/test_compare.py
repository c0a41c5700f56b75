"""From the JIT's listings to a finding, without .NET."""

from fnmatch import fnmatchcase

import pytest
from msgspec.structs import replace

from perftriage.core.lab.disassembly.compare import compare_code, conclude
from perftriage.core.lab.disassembly.listings import listing_variables, read_listings
from perftriage.core.model.disassembly import CodeChange, Pointer
from perftriage.core.model.job import Outcome, Result
from perftriage.core.model.judgement import Effect


def listing(method, *code, tier="Tier1", calls=30):
    return (
        f"; Assembly listing for method Shop.Cart:{method}(int):int ({tier})\n"
        f"; with Dynamic PGO: fgCalledCount is {calls}\n\nG_M000_IG01:\n"
        + "".join(f"       {line}\n" for line in code)
        + f" \n; Total bytes of code {len(code)}\n\n"
    )


def compared(good, bad, pointed="Sum"):
    return compare_code(
        *([list(read_listings(run)) for run in side] for side in (good, bad)),
        lambda symbol: (Pointer.DIFF,) * symbol.endswith(f"{pointed}(int)"),
    )


def changes(disassembly):
    return {method.name[10:13]: method.change for method in disassembly.methods}


def test_only_the_final_tier_counts_and_its_counts_do_not():
    early = listing("Sum", "nop", tier="Instrumented Tier1") + listing("Sum", "x", tier="Tier1-OSR")
    found = compared([listing("Sum", "ret") + early], [early, listing("Sum", "ret", calls=99)])
    assert changes(found) == {"Sum": CodeChange.SAME}


def test_code_that_varies_by_luck_is_no_difference():
    one, other = (listing("Sum", op) + listing("Log", op) for op in ("inc", "dec"))
    found = compared([one, one], [other, one])
    assert changes(found) == {"Sum": CodeChange.SAME} and found.methods[0].bad.varies


def test_code_that_never_settles_is_not_called_identical():
    runs = [listing("Sum", "ret") + listing("Log", f"mov {number}") for number in range(6)]
    summary = conclude(compared(runs[:3], runs[3:]), None).summary
    assert "identical in 1 method (1 more changed from run to run" in summary


def test_a_caller_that_changes_in_every_run_is_shown_after_what_is_pointed_to():
    good = listing("Add", "inc") + listing("Sum", "inc") + listing("Log", "ret")
    bad = listing("Add", "div") + listing("Sum", "call CORINFO_HELP_BOX") + listing("Log", "ret")

    found = compared([good] * 2, [bad] * 2)

    assert list(changes(found)) == ["Sum", "Add"] and found.compared == 3
    assert found.methods[1].patch.endswith("-       inc\n+       div")
    assert "Cart::Sum differs" in conclude(found, None).summary


def test_listings_that_two_threads_mixed_are_dropped():
    head, tail = listing("Sum", "inc", "ret").split("inc\n")
    text = f"{head}inc\n{listing('Log', 'dec', 'G_M000_IG07:')}{tail}{listing('Add', 'nop')}"
    assert [one.method for one in read_listings(text)] == ["Shop.Cart:Add(int):int"]


def test_a_child_process_s_listings_are_kept_while_its_parent_s_waits_in_a_buffer():
    head, tail = listing("Main", "inc", "ret").split("nc\n")
    text = head + listing("Sum", "dec") + listing("Add", "nop") + tail
    assert [one.method[10:13] for one in read_listings(text)] == ["Sum", "Add"]


def test_identical_code_is_judged_by_the_times():
    same = compared([listing("Sum", "ret")], [listing("Sum", "ret")])
    slower = conclude(replace(same, effect=Effect(20, 15, 25)), None)
    assert slower.outcome is Outcome.CONFIRMED
    assert "+20%" in slower.summary and "alignment, or to the runtime" in slower.summary
    assert conclude(same, Result(Outcome.NOT_REPRODUCED, "")).outcome is Outcome.NOT_REPRODUCED
    assert conclude(same, None).outcome is Outcome.INCONCLUSIVE

    padded = compared([listing("Sum", "ret")], [listing("Sum", "align [4 bytes for IG02]", "ret")])
    assert "but for the padding of Cart::Sum" in conclude(padded, None).summary


@pytest.mark.parametrize(
    ("typed", "method", "matches"),
    [
        ("Fold", "Shop.Checksum:Fold", True),
        ("Checksum.Fold", "Shop.Checksum:Fold", True),
        ("Checksum.Fold", "Shop.Checksum:Folded", False),
        ("Checksum.Fold", "Shop.Ledger:Fold", False),
        ("Shop.Checksum::F*", "Shop.Checksum:Fold", True),
        ("Cart..ctor", "Shop.Cart:.ctor", True),
        ("Cart.Total", "Shop.Cart:get_Total", True),
        ("List<T>.Add", "System.List`1:Add", True),
        ("Bag.Inner.Walk", "Shop.Bag`1+Inner:Walk", True),
        ("Cart.Sum", "Shop.Cart+<>c:<Sum>b__1_0", True),
        ("Load", "Shop.Cart+<Load>d__3:MoveNext", True),
        ("Local", "Shop.Cart:<Sum>g__Local|1_2", True),
        ("Cart.Sum(int, System.String)", "Shop.Cart:Sum(int,System.String)", True),
        ("Shop.Cart:Sum(int):int:this", "Shop.Cart:Sum(int)", True),
    ],
)
def test_a_method_may_be_named_as_people_write_it(typed, method, matches):
    patterns = listing_variables("a.asm", [typed])["DOTNET_JitDisasm"].split()
    assert any(fnmatchcase(method, pattern) for pattern in patterns) == matches


def test_a_member_added_above_a_lambda_changes_no_code():
    def run(first):
        names = [f"<Sum>b__{number}_0" for number in (first, first + 1)]  # of two overloads
        return listing(names[0], "inc") + listing(names[1], "dec") + listing("Sum", *names)

    found = compared([run(9)], [run(10)], pointed="")

    assert (found.changed, found.compared) == ([], 3)


@pytest.mark.parametrize(
    ("pointer", "said"),
    [(Pointer.DIFF, "hides large constants"), (Pointer.ASKED, "Only what --method names")],
)
def test_alignment_is_not_blamed_for_what_the_listings_cannot_show(pointer, said):
    runs = [list(read_listings(listing("Sum", "cmp ecx, 0xD1FFAB1E")))]
    same = compare_code(runs, runs, lambda symbol: (pointer,))
    summary = conclude(replace(same, effect=Effect(200, 190, 210)), None).summary
    assert said in summary and "That points to alignment" not in summary


@pytest.mark.parametrize(
    ("good", "bad", "said"),
    [
        ([listing("Sum", "inc", tier="Tier1-OSR")], [listing("Sum", "dec")], "the last tier"),
        ([listing("Sum", op) for op in "ab"], [listing("Sum", op) for op in "cd"], "also varies"),
    ],
)
def test_a_difference_that_luck_can_make_confirms_nothing(good, bad, said):
    sides = ([list(read_listings(run)) for run in side] for side in (good, bad))
    result = conclude(compare_code(*sides, lambda symbol: (Pointer.BENCHMARK,)), None)
    assert result.outcome is Outcome.INCONCLUSIVE and said in result.summary


def test_code_is_not_identical_when_none_was_compared():
    found = replace(compared([""], [listing("Log", "ret")]), effect=Effect(20, 15, 25))
    result = conclude(found, None)
    assert result.outcome is Outcome.INCONCLUSIVE and "identical" not in result.summary
