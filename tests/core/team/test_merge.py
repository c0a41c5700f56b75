"""Journals that have exchanged everything agree, whatever the order and whatever their clocks."""

import random

import pytest

from perftriage.core.model.evidence import Blame, Evidence, Finding, Level, Override
from perftriage.core.model.judgement import Verdict
from perftriage.core.store import facts, shared
from perftriage.core.store.journal import Journal
from perftriage.core.team.entries import outranking, read_file, write_line

KEY = "demo/reports#1"
KINDS = {name: kind.record_type for name, kind in facts.SHARED_KINDS.items()}


class QuickJournal(Journal):
    synchronous = "OFF"


def lines_of(journal):
    return [write_line(fact) for fact, _ in shared.facts_of(journal, KEY)]


def deliver(lines, journal):
    ours = [fact for fact, _ in shared.facts_of(journal, KEY)]
    shared.receive(journal, KEY, outranking(read_file(KEY, b"\n".join(lines), KINDS).facts, ours))


def decide(journal, chance):
    token, test = chance.choice("ab"), chance.choice("xy")
    match chance.randrange(5):
        case 0:
            facts.OVERRIDES.put(journal, KEY, Override(chance.choice(list(Verdict)), ""), test)
        case 1:
            facts.OVERRIDES.drop(journal, KEY, test)
        case 2:
            facts.withdraw_evidence(journal, KEY, token)
        case _:
            for finding in chance.sample([Finding.CULPRIT, Finding.CLEARED], 2):
                blame = Blame(chance.choice("12") * 7)
                record = Evidence(Level.MEASURED, finding, test, blame, job_token=token)
                facts.add_evidence(journal, KEY, record)


@pytest.mark.parametrize("seed", range(8))
def test_every_order_of_arrival_gives_the_same_facts_in_the_same_order(tmp_path, seed):
    chance = random.Random(seed)
    journals = [
        QuickJournal(tmp_path / f"{n}.sqlite", lambda: ("", chance.choice([0, 1000, 1000, 1060])))
        for n in range(3)
    ]
    facts.add_evidence(journals[0], KEY, Evidence(Level.CONFIRMED, Finding.OUTSIDE_CAUSE))
    sent = lines_of(journals[0])
    for _ in range(25):
        journal = chance.choice(journals)
        deliver(chance.sample(sent, chance.randrange(len(sent) + 1)), journal)
        decide(journal, chance)
        sent += [line for line in lines_of(journal) if line not in sent]
    for journal in journals:
        for line in chance.sample(sent, len(sent)):
            deliver([line], journal)
    first, *others = (facts.read_facts(journal, KEY) for journal in journals)
    assert first and others == [first, first]


def test_a_jobs_records_keep_their_order_though_they_share_a_moment(tmp_path):
    ann, bob = (QuickJournal(tmp_path / name, lambda: ("", 1000.0)) for name in "ab")
    records = tuple(Evidence(Level.MEASURED, Finding.CLEARED, runs=n) for n in range(20))
    for record in records:
        facts.add_evidence(ann, KEY, record)
    deliver(lines_of(ann)[::-1], bob)
    assert facts.evidence_of(bob, KEY) == records
