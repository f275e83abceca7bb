from hypothesis import given
from hypothesis import strategies as st

from webapp.domain.spans import Span, sort_spans, spans_cross, validate_spans
from webapp.text.span_alignment import align_spans, split_aligned_segments

TEXT = "กขคงจฉชซญดตถ"


@st.composite
def span_lists(draw):
    spans = []
    for start, length, entity_type in draw(
        st.lists(st.tuples(st.integers(0, 7), st.integers(1, 5), st.sampled_from("LO")))
    ):
        span = Span(start, start + length, entity_type)
        if span not in spans and not any(spans_cross(span, other) for other in spans):
            spans.append(span)
    return sort_spans(spans)


def test_align_groups_overlapping_spans_and_merges_details_of_agreed_spans():
    first = [Span(0, 2, "P", note="ก"), Span(3, 9, "O")]
    second = [Span(0, 2, "P", note="ข", uncertain=True), Span(3, 5, "O"), Span(6, 9, "L"), Span(10, 12, "L")]
    assert align_spans([first, second]) == (
        [Span(0, 2, "P", note="ก\nข", uncertain=True)],
        [(3, 9, [first[1:], second[1:3]]), (10, 12, [[], second[3:]])],
    )


@given(st.lists(span_lists(), min_size=2, max_size=3), st.data())
def test_merge_returns_valid_spans_and_reproduces_a_consistently_chosen_version(versions, data):
    alignment = align_spans(versions)
    choices = [data.draw(st.sampled_from([None, *range(len(versions))])) for _ in alignment.differences]
    assert validate_spans(TEXT, alignment.merge(choices)) == alignment.merge(choices)
    for index, version in enumerate(versions):
        assert set(alignment.merge([index] * len(choices))) == set(version)


@given(st.lists(span_lists(), min_size=2, max_size=3))
def test_aligned_segments_share_offsets_and_keep_every_span_intact(versions):
    rows = split_aligned_segments(TEXT, versions)
    for row, version in zip(rows, versions, strict=True):
        assert [piece.text for piece in row] == [piece.text for piece in rows[0]]
        assert "".join(piece.text for piece in row) == TEXT
        mention_texts = [piece.text[span.start : span.end] for piece in row for span in piece.spans]
        assert mention_texts == [TEXT[span.start : span.end] for span in version]
