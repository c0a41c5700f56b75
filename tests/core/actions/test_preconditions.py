"""Whether an assessment still supports a plan."""

import pytest
from msgspec.structs import replace

from perftriage.core.actions.rules import objection
from perftriage.core.model.plan import Rule


@pytest.mark.parametrize("others", [(), ("Shop.Till.Open",)])
def test_a_closed_lead_explains_only_the_tests_that_it_was_blamed_for(triage, others):
    lead = triage.witness(triage.file("regression", "Shop.Basket.Add"))
    plan = triage.proposal(triage.file("regression", "Shop.Basket.Add"), Rule.DUPLICATE)
    by_now = triage.assessment(triage.file("regression", "Shop.Basket.Add", *others))

    why = objection(
        plan, replace(by_now, event=None), replace(triage.assessment(lead), is_open=False)
    )

    assert why == "".join(f"its lead's culprit does not explain {test}" for test in others)
