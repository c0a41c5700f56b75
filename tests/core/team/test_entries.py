"""The record's files, as stored data and as outside text."""

import json
import re
from pathlib import Path

import pytest
from msgspec import Struct, inspect, to_builtins

from perftriage.core.model.approval import Approval
from perftriage.core.model.job import Commands, Request, Run
from perftriage.core.model.plan import Plan, Write
from perftriage.core.model.team import Hold
from perftriage.core.store.facts import DEEDS, EVIDENCE, LAB, SHARED_KINDS
from perftriage.core.team.entries import (
    EntryFlaw,
    key_at,
    path_of,
    read_file,
    read_hold,
    write_file,
)
from perftriage.core.team.public import Guard, public_record

KEY = "demo/reports#1234"
KINDS = {name: kind.record_type for name, kind in SHARED_KINDS.items()}
FORMAT_1 = Path(__file__).with_name("record-format-1.jsonl").read_bytes()
CULPRIT = {"level": "confirmed", "finding": "culprit", "commit": {"sha": "5484e99"}}


def line(**changes):
    fields = {"format": 1, "at": 9.0, "by": "demo-ann", "kind": "evidence", "issue": KEY}
    fields |= {"subject": "a", "record": CULPRIT, "id": "0123456789ab"}
    return json.dumps(fields | changes).encode()


def holds(read, given):
    if isinstance(given, dict):
        return all(name in read and holds(read[name], one) for name, one in given.items())
    if isinstance(given, list):
        return len(read) == len(given) and all(map(holds, read, given))
    return read == given


def test_the_first_format_is_read_whole_and_written_back_unchanged():
    file = read_file(KEY, FORMAT_1, KINDS)
    assert not file.flaws and write_file(file, ()) == FORMAT_1
    records = {fact.kind: fact.record for fact in file.facts}
    assert records.keys() == KINDS.keys()
    for kind, text in records.items():  # a renamed field would be ignored, not refused
        given = json.loads(text or "null")
        assert text is None or holds(to_builtins(SHARED_KINDS[kind].decode(text)), given), kind
    assert EVIDENCE.decode(records["evidence"]).commit.authors == ("demo-dev",)
    assert str(DEEDS.decode(records["deed"]).became) == "demo/code#7"
    hold = b'{"format": 1, "by": "demo-ann", "until": 9, "issues": ["demo/reports#1"]}'
    assert read_hold(hold) == Hold("demo-ann", 9, ("demo/reports#1",))


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        (line()[:-9], "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (b"<<<<<<< HEAD", "damaged"),
        (b'{"format":1,"record":' + b"[" * 50_000, "damaged"),
        (line(issue="demo/reports#1"), "damaged"),
        (line(at=1e300), "damaged"),
        (line(at="now"), "damaged"),
        (line(record=CULPRIT | {"at": -1e18}), "damaged"),
        (line(record=CULPRIT | {"runs": 10**19}), "damaged"),
        (line(record=CULPRIT | {"commit": {"sha": "--output=x"}}), "damaged"),
        (line(record=CULPRIT | {"commit": {"sha": "5484e99", "authors": ["a @b"]}}), "damaged"),
        (line(record=CULPRIT | {"commit": {"sha": "5484e99", "parent": "$(id)"}}), "damaged"),
        (line(record="text"), "damaged"),
        (line(record=CULPRIT | {"note": "x" * 300_000}), "oversize"),
        (line(format=2), "newer"),
        (line(kind="horoscope"), "newer"),
        (line(kind="horoscope", record={"repo": "", "at": -1}), "newer"),
        (line(kind="staged"), "newer"),
        (line(record=CULPRIT | {"finding": "foreseen"}), "newer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_skipped_and_only_a_newer_one_is_kept(text, flaw):
    file = read_file(KEY, text + b"\r\n" + line(subject="b"), KINDS)
    assert file.flaws == [flaw] and [fact.subject for fact in file.facts] == ["b"]
    assert (text in write_file(file, ())) == (flaw == EntryFlaw.NEWER)


def test_text_loses_its_control_characters_and_a_later_field_is_passed_on():
    (fact,) = read_file(KEY, line(record=CULPRIT | {"note": "\x1b[2J", "mood": 1}), KINDS).facts
    assert EVIDENCE.decode(fact.record).note == "␛[2J" and '"mood":1' in fact.record


def test_a_key_that_is_a_path_has_no_file():
    for key in (KEY, "draft:00ff", "demo/reports", "demo/.github#1", LAB):
        assert key_at(path_of(key)) == key
    for key in ("", "file:/home/ann/a.json", "file:a/b", "../x#1", "a/..#1", "demo/reports#01"):
        assert path_of(key) is None
    assert key_at("issues/demo/reports/9xx/1234.jsonl") is None


def types_in(node, seen):
    if isinstance(node, inspect.StructType):
        if node.cls not in seen:
            seen.add(node.cls)
            for field in node.fields:
                types_in(field.type, seen)
        return seen
    parts = [getattr(node, name, None) for name in ("item_type", "value_type", "type")]
    for part in (*parts, *getattr(node, "types", ()), *getattr(node, "item_types", ())):
        if part:
            types_in(part, seen)
    return seen


def test_no_shared_kind_can_hold_a_write_a_command_or_a_log():
    private = {Approval, Plan, Write, Request, Commands, Run}
    assert types_in(inspect.type_info(dict[str, Approval | None]), set()) & private
    for kind in SHARED_KINDS.values():
        assert not types_in(inspect.type_info(kind.record_type), set()) & private, kind.kind


def test_every_shared_kind_is_declared_where_each_process_sees_it():
    core = Path(__file__).parents[3] / "core"
    elsewhere = (path for path in core.rglob("*.py") if path != core / "store" / "facts.py")
    found = (re.findall(r"(?s)FactKind\(.*?\)\s*(?:#|\n)", p.read_text()) for p in elsewhere)
    assert [one for some in found for one in some if "personal=True" not in one] == []


def test_a_field_that_nobody_has_thought_of_is_guarded():
    class Later(Struct):
        build_host: str
        by: str
        steps: list[dict[str, str]]
        env: dict[str, str]
        unset: int = 0

    record = Later("box", "ann7", [{"log": "Killed", "why": "ann7 secret"}], {"KEY": "1"})
    guard = Guard("demo-ann", ["ann7"], lambda text: text.replace("secret", "***"))
    assert public_record(record, guard) == {
        "build_host": "a lab machine",
        "by": "demo-ann",
        "steps": [{"log": "", "why": "ann7 ***"}],
        "env": {"KEY": ""},
    }
