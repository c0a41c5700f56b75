"""The rule that keeps a culprit which should not matter from being blamed unseen."""

from perftriage.core.actions.plans import plan_for
from perftriage.core.actions.rules.case import BaseRule, Case
from perftriage.core.model.filing import short_sha
from perftriage.core.model.plan import Plan, Rule


class ImplausibleCulpritRule(BaseRule):
    """It comes before the rules that would ping the author, or close a sibling."""

    makes = (Rule.IMPLAUSIBLE,)

    def propose(self, case: Case) -> Plan | None:
        own = {blamed.commit.sha[:7] for blamed in case.own_culprits}
        for cause in case.causes:
            name = short_sha(cause.commit.sha)
            if cause.implausible and (cause in case.led_elsewhere or name in own):
                whose = f", the culprit of {cause.lead}," if cause.lead else ""
                reason = (
                    f"{name}{whose} measured worse than its parent, but it changes only "
                    f"{cause.implausible}. Read it, and then confirm it or rule it out."
                )
                return plan_for(case.issue, Rule.IMPLAUSIBLE, reason)
        return None
