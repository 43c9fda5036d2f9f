"""Lets pytest collect `*.mg` files, with one test for each claim.

pytest loads this module in every project that has matgrad installed, so the rest of matgrad is
imported only once such a file turns up.
"""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from matgrad.errors import MatgradError

if TYPE_CHECKING:
    from matgrad.expr.problem import Problem

# A test is named after its claim, cut to this length.
_LONGEST_NAME = 100
# A line with `==` or with an equation for a derivative, but no comment or condition of another language.
_CLAIM = re.compile(
    r"(?!\W*(?:if|elif|else|while|for|return|assert)\b|\s*(?://|/\*|\(\*|--)|.*(?::-|&&))[^#%\"]*?"
    r"(?:[^=]==\s*[^=\s]|\s==\s*$|(?:\b(?:grad|hess|jacobian)\(|[∂∇]|\\(?:partial|nabla)).*[^:]=)"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("matgrad")
    group.addoption(
        "--matgrad-seed", type=int, help="the seed of the points at which *.mg claims are checked"
    )
    layouts = "denominator, numerator or mixed"
    parser.addini(
        "matgrad_layout", f"the layout of derivatives in *.mg files: {layouts}", default="denominator"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # `documents.files` has the same rule, but importing it would load NumPy in every project.
    return ClaimsFile.from_parent(parent, path=file_path) if file_path.suffix.lower() == ".mg" else None


class ClaimsFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from matgrad.api.request import closed_form
        from matgrad.documents import read_lines
        from matgrad.documents.files import lines_of

        layout = self.config.getini("matgrad_layout")
        if layout not in ("denominator", "numerator", "mixed"):
            raise self.CollectError(f"unknown matgrad_layout {layout!r}")
        # An error of collection would stop the project's other tests, so a file's faults are tests too.
        try:
            found = list(read_lines(lines_of(self.path), layout=layout, solver=closed_form))
        except MatgradError as error:
            found = [error]
        claims = [each for each in found if isinstance(each, MatgradError) or each.is_claim]
        if not (self.session.isinitpath(self.path) or _is_mostly_claims(found) or _spells_a_claim(self.path)):
            pytest.skip(f"{self.nodeid} has no claim for matgrad, such as `a == b`", allow_module_level=True)
        claims = claims or [MatgradError("the file has no claim such as `a == b`")]
        seen: Counter[str] = Counter()
        for claim in claims:
            name = _name_of(claim)
            seen[name] += 1
            yield Claim.from_parent(self, name=name + f" ({seen[name]})" * (seen[name] > 1), claim=claim)


def _is_mostly_claims(found: Sequence[Problem | MatgradError]) -> bool:
    """Other languages use `.mg` too, and a few of their lines read as claims, as `CONST N = 10` does."""
    read = [each for each in found if not isinstance(each, MatgradError)]
    count = sum(problem.is_claim for problem in read)
    return count > 0 and (len(read) == len(found) or 2 * count >= len(found))


def _spells_a_claim(path: Path) -> bool:
    """Whether a file was meant for matgrad, however many of its lines are bad."""
    try:
        content = path.read_bytes()
    except OSError:
        return True
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8", errors="replace")
    return "\0" not in text and any(map(_CLAIM.match, text.splitlines()))


def _name_of(claim: Problem | MatgradError) -> str:
    """Test names hold no line number, so they outlast edits above them. `::` would split a node id."""
    if isinstance(claim, MatgradError):
        return f"line {claim.line}"
    text = " ".join(claim.text[claim.side_spans[0].start : claim.side_spans[-1].end].split())
    return text.replace("::", ": :")[:_LONGEST_NAME]


class Claim(pytest.Item):
    def __init__(self, *, claim: Problem | MatgradError, **options: Any) -> None:
        super().__init__(**options)
        self.claim = claim

    def runtest(self) -> None:
        from matgrad.api.check import check_problem
        from matgrad.verify import DEFAULT_SEED

        path, seed = self.nodeid.partition("::")[0], self.config.getoption("matgrad_seed")
        try:
            if isinstance(self.claim, MatgradError):
                raise self.claim
            result = check_problem(self.claim, DEFAULT_SEED if seed is None else seed)
        except MatgradError as error:
            report = f"{path}:{error.line}:{error.column or 1}: error: {error.message}"
        else:
            report = "" if result else result.report(path)
        if report:
            pytest.fail(report, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.claim.line - 1, self.name
