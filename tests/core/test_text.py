import pytest

from perftriage.core.errors import InputError
from perftriage.core.text import decode, decode_saved

TEXTS = ["", "café", "1 µs", "test,value\nA,12 µs\n", "“Größe” – 5 €…", "\x1b[32mok\x1b[0m 12 µs\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", TEXTS)
def test_short_text_reads_the_same_in_each_encoding(text, encoding):
    assert decode_saved(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_byte_order_mark(encoding):
    saved = "test,value\r\nA,12 µs\r\n".encode(encoding)
    assert decode_saved(saved, "a.csv") == "test,value\nA,12 µs\n"


@pytest.mark.parametrize(
    "text",
    [
        *("±×÷", "│ a │ 1 μs │\n├───┼───┤\n" * 9, "# coding: latin-1\né", "name 测试 1\n" * 30),
        *("\x1b[32mok\x1b[0m\n", "a,1\n" * 100_000 + "é"),
    ],
    ids=range(6),
)
def test_utf_8_is_never_taken_for_something_else(text):
    assert decode_saved(text.encode(), "a.txt") == text


def test_a_file_that_is_not_text_is_refused_by_name():
    with pytest.raises(InputError, match="a.bin is not text"):
        decode_saved(bytes(range(255)), "a.bin")


def test_what_programs_send_is_utf_8_whatever_it_looks_like():
    assert decode(b"\xef\xbb\xbfx\0\0\0y\r\n\xe9") == "x\0\0\0y\n\ufffd"
