import json
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from perftriage.core.errors import InputError
from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.saved import parse_saved
from tests.support.damage import damaged
from tests.support.reports import AGENT, TITLE, pasted, simple

PIECES = [
    *"|\t\n()[]<>#-\0²",
    "```",
    "](<",
    "</ul>",
    "&#99999999;",
    "1e999",
    "\n\n",
    "[demo-dev]\n",
]
TEXTS = [
    f"{TITLE}\n{simple('Add', 'Pay')}",
    pasted(["Add - Duration of single invocation\t1 ns\t2 ns\t2.00"], ["Shop.Cart<Int32>.Add"]),
    f"{TITLE}\n[demo-dev]\n{AGENT}",
    "Before\n|Method|Job|Mean|\n|A|v1|1 ns|\n|A|v2|2 ns|\n# After\n|Method|Mean|\n|A|2,5 ns|",
    json.dumps({"title": TITLE, "body": simple("Add"), "comments": [{"body": AGENT}]}),
]


@settings(max_examples=120)
@given(st.one_of(*(damaged(text, PIECES) for text in TEXTS), st.text()))
def test_any_text_gives_a_filing_or_a_clear_error(text):
    try:
        filing = read_filing(parse_saved(text, "file:x"))
    except InputError as error:
        assert "\n" not in str(error)
        return
    assert filing.tests or filing.problems
    assert len({test.id for test in filing.tests}) == len(filing.tests)
    for test in filing.tests:
        assert math.isfinite(test.baseline.value) and math.isfinite(test.compare.value)
        assert test.range is None or int(test.range.baseline + test.range.compare, 16)
