import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkind.backend.block_reader import BlockReader

MARK = b"\x1emark"


@given(st.integers(0, 40), st.integers(1, 12))
def test_marks_are_found_however_the_blocks_fall(first, size):
    data = MARK.join([b"skipped\x1e", b"re\x1emad", b"\x1e\x1estreamed\x1emar", b"rest"])
    reader = BlockReader([data[:first], *(data[at : at + size] for at in range(first, len(data), size))])
    reader.skip_to(MARK)
    assert (reader.peek_line(3), reader.read_to(MARK)) == (b"re\x1e", b"re\x1emad")
    assert b"".join(reader.stream_to(MARK)) == b"\x1e\x1estreamed\x1emar"
    assert b"".join(reader.rest()) == b"rest"


def test_a_stream_holds_back_only_what_may_be_the_mark():
    pieces = BlockReader([b"one\x1e!", b"two\x1ema"]).stream_to(MARK)
    assert b"".join(next(pieces) for _ in range(3)) == b"one\x1e!two"
    with pytest.raises(EOFError):
        next(pieces)


def test_a_stream_that_is_dropped_at_its_last_piece_leaves_the_mark():
    reader = BlockReader([b"one" + MARK + b"two"])
    assert next(filter(None, reader.stream_to(MARK))) == b"one"
    reader.skip_to(MARK)
    assert b"".join(reader.rest()) == b"two"
