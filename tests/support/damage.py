"""A strategy that damages a good text, which reaches deeper into a parser than random text."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, text, pieces):
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(text)))
        removed = draw(st.sampled_from([0, 0, 1, 5, 40, 400]))
        text = (
            text[:start]
            + draw(st.sampled_from(pieces) | st.text(max_size=3))
            + text[start + removed :]
        )
    return text
