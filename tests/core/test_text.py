import pytest

from perftriage.core.text import decode

TEXTS = ["", "café", "1 µs", "test,value\nA,12 µs\n", "“Größe” – 5 €…", "\x1b[32mok\x1b[0m 12 µs\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", TEXTS)
def test_short_text_reads_the_same_in_each_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_byte_order_mark(encoding):
    assert decode("test,value\r\nA,12 µs\r\n".encode(encoding)) == "test,value\nA,12 µs\n"


@pytest.mark.parametrize("text", ["±×÷", "│ a │ 1 μs │\n├───┼───┤\n" * 9, "# coding: latin-1\né"])
def test_utf_8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text


def test_any_bytes_give_text():
    assert "ABC" in decode(bytes(range(255)))
