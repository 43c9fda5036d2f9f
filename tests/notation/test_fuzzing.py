"""Any text gives a problem or matgrad's own error. Set MATGRAD_FUZZ to the number of texts for a long run."""

import json
import os
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from matgrad.documents import names_in, read, read_lines
from matgrad.errors import MatgradError
from matgrad.notation.dialects import PYTHON_LIBRARIES
from matgrad.notation.dialects.mathematics import function_names
from matgrad.notation.lex.spellings import ACCENTS, FONTS, SYMBOLS, words
from tests.notation.meanings import cases

fuzz = settings(max_examples=int(os.environ.get("MATGRAD_FUZZ", "200")))


def _corpus(name, field):
    lines = (Path(__file__).parents[1] / "corpus" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)[field] for line in lines]


TEXTS = [
    *_corpus("derivatives", "problem"),
    *_corpus("spellings", "text"),
    *_corpus("claims", "claim")[-70:],
    *(line.split(" --wrt ")[0] for case in cases("spellings.txt") for line in case),
]
PLAIN = sorted(
    words(
        r"""x y A B X_12 x_i x_1 y_j A_ij I 0 1 2 1/2 -1 e d dx pi n m T t i : ( ) [ ] { } , ; | || ^T ^-1 ^2
        _F sum_i sum_{i=1}^n sum_{i=2}^{n-1} where == = + - * / .* @ np. .T axis=1 sigma' f(t) x: ⁻¹ ₁ ² ½ Σ λ
        \begin{bmatrix} \end{bmatrix} \left \right scalar spd constant elementwise [:,None] [1:] \min_x $
        None 'fro' .shape[0]"""
    )
)
CODE_WORDS = sorted({name for library in PYTHON_LIBRARIES for _, name in library.rows})
PIECES = st.one_of(
    st.sampled_from([*PLAIN, " ", "\n"]),
    st.sampled_from([*SYMBOLS, *FONTS, *ACCENTS, *function_names(), *CODE_WORDS]),
)
OPTIONS = st.sampled_from([{}, {}, {"wrt": ["x"]}, {"wrt": ["X"]}, {"wrt": ["w"], "expect": "2 x"}])


def assert_answered(text, options):
    try:
        problem = read(text, **options)
    except MatgradError as error:
        assert error.message
        assert "?0" not in error.message, "an unknown size has leaked"
        assert all(0 <= span.start <= span.end <= len(error.text) + 1 for span in error.spans)
    else:
        assert problem.sides or problem.misfit
        assert not re.search(r"[?#$]", repr(problem.symbols))


@fuzz
@given(st.text(max_size=30))
def test_any_characters(text):
    assert_answered(text, {})
    assert all(isinstance(name, str) for name in names_in(text))


@fuzz
@given(st.lists(PIECES, max_size=12), st.sampled_from(["", " "]), OPTIONS)
def test_any_tokens(pieces, gap, options):
    assert_answered(gap.join(pieces), options)
    assert all(isinstance(name, str) for name in names_in(gap.join(pieces)))


@fuzz
@given(
    st.sampled_from(TEXTS),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 2), PIECES | st.just("")), min_size=1, max_size=3),
    OPTIONS,
)
def test_damaged_problems(text, edits, options):
    parts = re.findall(r"\\?[A-Za-z]+|\s*.", text)
    for at, removed, piece in edits:
        start = at % len(parts)
        parts[start : start + removed] = [piece]
    assert_answered("".join(parts), options)


@fuzz
@given(st.lists(st.lists(PIECES, max_size=5).map(" ".join), max_size=5))
def test_a_stream_never_stops_early(lines):
    *_, last = read_lines([*lines, "0", "0", "0"])
    assert isinstance(last, MatgradError) or last.text.endswith("0")
