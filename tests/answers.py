"""The corpus of derivatives, and how the length of an answer is counted."""

import json
import re
from pathlib import Path

_LINES = (Path(__file__).parent / "corpus" / "derivatives.jsonl").read_text(encoding="utf-8").splitlines()
DERIVATIVES = [json.loads(line) for line in _LINES]


def tokens(formula):
    """Names, numbers and operators. Brackets and plain products are free."""
    formula = re.sub(r"sum_\{(\w)[^}]*\}\^\w+", r"sum_\1", formula)
    return len(re.findall(r"[A-Za-z]\w*|\d+(?:\.\d+)?|\.\*|[-+/=⊗]", formula))


def added_definitions(problem, derivative):
    own = set(re.findall(r"(\w+) = ", problem))
    return [f"{name} = {body}" for name, body in derivative.where.items() if name not in own]


def answer(problem, derivative):
    """The formula, after the definitions that matgrad added."""
    return "; ".join([*added_definitions(problem, derivative), derivative.formula])
