"""Whole commands from the corpus: claims that were once misjudged, and code with its library's value."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.test_commands import records, run

CORPUS = Path(__file__).parents[1] / "corpus" / "commands.jsonl"
CASES = [json.loads(line) for line in CORPUS.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case["arguments"][:2])[:60])
def test_command_has_its_outcome(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case.get("files", {}).items():
        Path(name).write_text(text, encoding="utf-8")
    result = run(*case["arguments"], "--format", "json")
    assert result.exit_code in case["exit"]
    assert "a fault in matgrad" not in result.output
    if result.exit_code == 0 and "value" in case:
        np.testing.assert_allclose(records(result)[0]["value"], case["value"], rtol=1e-9)
