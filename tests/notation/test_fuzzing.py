"""Any text gives a problem or matgrad's own error. Set MATGRAD_FUZZ to the number of texts for a long run."""

import json
import os
import re
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from matgrad.errors import MatgradError
from matgrad.notation import names_in, read, read_lines
from matgrad.notation.spellings import ACCENTS, FONTS, SYMBOLS
from matgrad.notation.vocabulary import CODE_FORMS, function_names
from tests.notation.meanings import cases

fuzz = settings(max_examples=int(os.environ.get("MATGRAD_FUZZ", "200")))


def _corpus(name, field):
    lines = (Path(__file__).parents[1] / "corpus" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)[field] for line in lines]


TEXTS = [
    *_corpus("derivatives", "problem"),
    *_corpus("spellings", "text"),
    *_corpus("claims", "claim")[-70:],
    *(line.split(" --wrt ")[0] for name in ("spellings.txt",) for case in cases(name) for line in case),
]
PLAIN = [
    r"x",
    r"y",
    r"A",
    r"B",
    r"X_12",
    r"x_i",
    r"x_1",
    r"y_j",
    r"A_ij",
    r"I",
    r"0",
    r"1",
    r"2",
    r"1/2",
    r"-1",
    r"e",
    r"d",
    r"dx",
    r"pi",
    r"n",
    r"m",
    r"T",
    r"t",
    r"i",
    r":",
    r"(",
    r")",
    r"[",
    r"]",
    r"{",
    r"}",
    r",",
    r";",
    r"|",
    r"||",
    r"^T",
    r"^-1",
    r"^2",
    r"_F",
    r"sum_i",
    r"sum_{i=1}^n",
    r"sum_{i=2}^{n-1}",
    r"where",
    r"==",
    r"=",
    r"+",
    r"-",
    r"*",
    r"/",
    r".*",
    r"@",
    r"np.",
    r".T",
    r"axis=1",
    r"sigma'",
    r"f(t)",
    r"x:",
    r"⁻¹",
    r"₁",
    r"²",
    r"½",
    r"Σ",
    r"λ",
    r"\begin{bmatrix}",
    r"\end{bmatrix}",
    r"\left",
    r"\right",
    r"scalar",
    r"spd",
    r"constant",
    r"elementwise",
    r"[:,None]",
    r"[1:]",
    r"\min_x",
    r"$",
    r"None",
    r"'fro'",
    r".shape[0]",
]
PIECES = st.one_of(
    st.sampled_from([*PLAIN, " ", "\n"]),
    st.sampled_from([*SYMBOLS, *FONTS, *ACCENTS, *function_names(), *sorted(CODE_FORMS)]),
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
        assert not re.search(r"[?#$]", repr([symbol for symbol in problem.symbols]))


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
