import pytest
from msgspec.structs import replace

from perftriage.core.actions.comments import CommentWriter
from perftriage.core.actions.culprits import blamed_commits
from perftriage.core.markdown import plain
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.privacy import public_test, without_private_names
from perftriage.core.settings import Settings
from perftriage.core.settings.lab import HostSettings
from tests.support.records import assessed, judged

SETTINGS = Settings(
    hosts={"test": HostSettings(ssh="root@rig_7.lab.invalid"), "arm64": HostSettings()}
)


@pytest.mark.parametrize("written", [str, plain])
@pytest.mark.parametrize(
    ("text", "posted"),
    [
        ("It ran as root@rig_7.lab.invalid.", "It ran as a lab machine."),
        ("root@192.0.2.7: denied", "a lab machine: denied"),
        ("Then rig_7 went away.", "Then a lab machine went away."),
        ("Cannot reach test: no route", "Cannot reach a lab machine: no route"),
        (f"It gave ghp_{'a' * 36}.", "It gave (secret)."),
        ("With FEED_TOKEN=s3cret A=1.", "With FEED_TOKEN=(secret) A=1."),
        ("With DB_PASSWORD='two words'.", "With DB_PASSWORD=(secret)."),
        ("/home/ann/_work/run.sh failed.", "(local path) failed."),
        ("See '~/lab/log', or C:\\Users\\ann\\log.", "See '(local path)', or (local path)."),
    ],
)
def test_private_names_are_replaced(written, text, posted):
    assert without_private_names(written(text), SETTINGS) == posted


@pytest.mark.parametrize(
    "text",
    [
        "The root cause of this test is in src/test/root/a.cs, on Linux/arm64. Built for arm64.",
        "@root @demo/test, see https://example.invalid/home/ann/x and demo/runtime#12.</details>",
        "Lower /proc/sys/kernel/perf_event_paranoid. It gave 4/5, in ops/s, on tests.",
    ],
)
def test_ordinary_text_stays(text):
    assert without_private_names(text, SETTINGS) == text


def test_a_comment_keeps_a_tests_name_and_a_typed_note_but_not_a_jobs_words():
    seen = ("It hung in /srv/ann/build on eve@spare9.",)
    record = Evidence(
        Level.MEASURED, Finding.CULPRIT, commit=Blame("a" * 40), host="eve@spare9", remarks=seen
    )
    note = "rig_7 was swapped; see /srv/wiki/rigs."
    typed = replace(record, level=Level.CONFIRMED, note=note, by="ann")
    issue = assessed(judged(name="GET /api/users", evidence=[record, typed]))
    wording = CommentWriter(issue, SETTINGS)

    hand_over = wording.known_regression(blamed_commits(issue))
    assert "It hung in (local path) on a lab machine." in hand_over
    assert note in wording.outside_cause(note)
    assert "`GET /api/users`" in wording.outside_cause(note)


def test_a_measurement_is_told_by_platform_and_processor():
    record = Evidence(
        Level.MEASURED, Finding.NOT_REPRODUCED, host="box", platform="Linux/x64", processor="Z 9"
    )
    text = CommentWriter(assessed(replace(judged(), ruled_out=record)), SETTINGS).not_reproduced()
    assert "on Linux/x64 (Z 9), shows" in text and "box" not in text


def test_commands_in_different_folders_keep_different_names():
    old, new = (public_test(f"/home/ann/{build}/tool -n /api/users") for build in ("old", "new"))
    assert old != new and "ann" not in old and old.endswith("/tool -n /api/users")


@pytest.mark.parametrize("written", [str, plain])
def test_an_address_loses_its_credentials_and_a_filed_name_keeps_what_looks_like_a_token(written):
    name = f"Jwt.Read(eyJ{'a' * 10}.{'b' * 20})"
    text = written(f"{name} cannot use https://ann:s3cret@feed.invalid/v3.")
    posted = without_private_names(text, SETTINGS, public=[name])
    assert name in posted and "feed.invalid" in posted and "s3cret" not in posted
