import pytest

from perftriage.core.units import Quantity, canonical_unit, is_rate, parse_quantity


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("1.2 GB/s", 1.2e9, "B/s"),
        ("900 MB/s", 9e8, "B/s"),
        ("900 mb/sec", 9e8, "B/s"),
        ("2 KiB/s", 2048, "B/s"),
        ("512 bytes/s", 512, "B/s"),
        ("8 Mb/s", 8e6, "bit/s"),
        ("1 Gbit/s", 1e9, "bit/s"),
        ("1.5 Melem/s", 1.5e6, "elem/s"),
        ("3 kops/s", 3000, "ops/s"),
        ("7 MS/s", 7, "MS/s"),
    ],
)
def test_a_rate_is_one_unit_whatever_its_prefix(text, value, unit):
    assert parse_quantity(text) == Quantity(value, unit)


def test_a_rate_is_shown_with_a_prefix():
    assert str(Quantity(1.2e9, "B/s")) == "1.20 GB/s"


def test_work_in_any_unit_of_time_is_a_rate():
    assert all(map(is_rate, ["ops/ns", "req/min", "jobs/hour", "frames per second", "B/s"]))
    assert not any(map(is_rate, [None, "ns", "cycles/iter", "allocs per op", "ms/frame"]))


def test_a_rate_may_be_divided_further_abbreviated_or_a_power():
    rates = (
        "MS/s,kS/s,ops/s/core,ops/thread/sec,tok/s per GPU,req/m,s^-1,MB s⁻¹,min-1,ips,Mpps,OPS,"
        "TOPS,fps/W,ops/sec ±1%,ops/s (median),1/s,/s"
    )
    assert [unit for unit in rates.split(",") if not is_rate(unit)] == []
    others = "ms/s,MS/S,gc-ms/s,ms s^-1,ns/op,ns/op/core,ms/m,ops,ops/txn,B/op,p99-1,W/fps,m,drops"
    assert [unit for unit in others.split(",") if is_rate(unit)] == []


def test_a_margin_is_no_part_of_a_unit():
    assert canonical_unit("ops/sec ±1.25%") == canonical_unit("ops/sec +/- 3%") == ("ops/s", 1)
