import json
import os
from pathlib import Path

import pytest

from matgrad.documents import read
from matgrad.errors import MatgradError
from tests.notation.meanings import cases, read_case

SNAPSHOT = Path(__file__).with_name("errors.txt")
REFUSALS = Path(__file__).parents[1] / "corpus" / "refusals.jsonl"


def shown(text):
    with pytest.raises(MatgradError) as caught:
        read_case(text)
    error = caught.value
    indent = text.rindex(error.text)
    marks = [f"{' ' * (indent + s.start)}{'^' * (s.end - s.start)} {s.label}".rstrip() for s in error.spans]
    return [text, *marks, f"error: {error.message}"]


def test_messages_match_the_snapshot():
    due = cases(SNAPSHOT.name)
    found = [shown(block[0]) for block in due]
    if os.environ.get("MATGRAD_UPDATE"):
        heading = SNAPSHOT.read_text(encoding="utf-8").splitlines()[0]
        SNAPSHOT.write_text("\n\n".join([heading, *map("\n".join, found)]) + "\n", encoding="utf-8")
    assert found == due


@pytest.mark.parametrize(
    "case", [json.loads(line) for line in REFUSALS.read_text(encoding="utf-8").splitlines()]
)
def test_corpus_refusals_name_the_cause(case):
    with pytest.raises(MatgradError) as caught:
        read(case["text"], wrt=[case["wrt"]])
    assert any(word in caught.value.message for word in case["mentions_one_of"])


def test_an_error_in_a_shared_definition_points_at_its_own_line():
    with pytest.raises(MatgradError) as caught:
        read("A: 3 x 4; x: 3\nh = 2 A x\nsum(h)")
    assert (caught.value.line, caught.value.column, caught.value.text) == (2, 7, "h = 2 A x")


def test_an_error_on_a_continued_line_has_that_line():
    with pytest.raises(MatgradError) as caught:
        read("# ridge\n||X w - y||^2 +\n  lambda ? w")
    assert (caught.value.line, caught.value.column) == (3, 10)
