from hypothesis import given
from hypothesis import strategies as st

from toolkind.text.truncate import END_BYTES, Output, Recorder

texts = st.text("a\né語😀", max_size=40)
counts = st.integers(0, 12)


@given(texts, counts, counts)
def test_cuts_keep_true_ends_and_count_the_rest(text, head, tail):
    output = Output.of(text)
    for cut in (output.by_bytes(head, tail), output.by_chars(head, tail), output.last_lines(head + 1, tail + 1)):
        assert text.startswith(cut.head) and text.endswith(cut.tail)
        assert len((cut.head + cut.tail).encode()) + cut.omitted == len(text.encode())
    cut = output.by_chars(head, tail)
    assert (len(cut.head), len(cut.tail)) == ((head, tail) if len(text) > head + tail else (len(text), 0))


@given(texts, st.integers(1, 5))
def test_takes_never_split_a_character(text, step):
    recorder, data, taken = Recorder(), text.encode(), ""
    for start in range(0, len(data), step):
        recorder.add(data[start : start + step])
        taken += recorder.take(final=False).head.decode()
    assert taken == text


def test_last_lines_are_whole():
    assert Output.of("one\ntwo\nsix\n").last_lines(2, 100).tail == "two\nsix\n"
    assert Output.of("one\ntwo\nsix").last_lines(9, 7).tail == "two\nsix"
    assert Output.of("one\ntwo\nsix").last_lines(9, 6).tail == "six"


def test_the_middle_of_long_output_is_dropped():
    output = Output.of(f"start{'語' * END_BYTES}end")
    assert output.by_chars(6, 4)[:2] == ("start語", "語end")
    assert "\ufffd" not in "".join(output.by_bytes(END_BYTES, END_BYTES)[:2])
