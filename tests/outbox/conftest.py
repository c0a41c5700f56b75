from tests.support.triage import triage as triage
