"""Runs the manual's examples. `python -m tests.test_docs` rewrites its generated files."""

import doctest
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from rich.console import Console

import matgrad
from matgrad.cli.tables import derivative_table
from matgrad.render.reference import markdown

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
ENVIRONMENT = os.environ | {
    "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    "COLUMNS": "80",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    """Each command of the page's console blocks, with the output shown for it."""
    for block in blocks(page, "console"):
        yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="the examples are for a POSIX shell")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "console") or blocks(p, "pycon")], ids=lambda p: p.name
)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "model.py").write_text("def grad(w, X, y):\n    return 2 * X.T @ (X @ w - y)\n")
    (tmp_path / "loss.py").write_text(blocks(ROOT / "docs" / "dialects.md", "python")[0])
    for command, shown in commands(page):
        if "jq " in command and not shutil.which("jq"):
            continue
        done = subprocess.run(
            ["bash", "-c", command], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, encoding="utf-8"
        )
        if shown:
            assert (done.stdout + done.stderr).split() == shown.split(), command
        else:
            assert done.returncode == 0, (command, done.stderr)
    monkeypatch.syspath_prepend(tmp_path)
    session = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert doctest.DocTestRunner().run(session).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\(([\w./]+\.(?:md|mg|svg))(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text(encoding="utf-8"), re.M)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_architecture_names_what_exists():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    homes = [ROOT, ROOT / "matgrad", ROOT / "matgrad" / "notation"]
    paths = re.findall(r"`([\w.]+/[\w./]*)`", page)
    assert not [path for path in paths if not any((home / path).exists() for home in homes)]
    assert all(f"| `{package.parent.name}/` |" in page for package in homes[1].glob("*/__init__.py"))


def test_the_function_reference_is_current():
    assert (ROOT / "docs" / "functions.md").read_text(encoding="utf-8") == markdown()


def test_one_entry_adds_a_function():
    (entry,) = blocks(ROOT / "docs" / "architecture.md", "python")
    libraries = [name for name in ("numpy", "torch", "jax") if importlib.util.find_spec(name)]
    program = f"""
from matgrad.expr.functions.entrywise import *
from matgrad.expr.functions.entrywise import _smooth
{entry}
import matgrad
from tests.codegen.generated import call, load
d = matgrad.diff("sum(cbrt(A x))", "x")
print(d.verdict.status, "sp.sign" in d.code("sympy"), d.evaluate(dict(x=[-8.0], A=[[1.0]])).round(4))
for library in {libraries}:
    value, slope = call(library, load(d.code(library))["value_and_grad"], [[-8.0], [[1.0]]])
    print(value.round(4), slope.astype(float).round(4))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=ROOT)
    assert printed == "pass True [0.0833]\n" + "-2.0 [0.0833]\n" * len(libraries)


def picture():
    console = Console(record=True, width=62, file=io.StringIO(), markup=False, highlight=False)
    console.print('$ matgrad diff "tr(Y^T M Y)" --wrt Y')
    console.print(derivative_table([matgrad.diff("tr(Y^T M Y)", "Y")], steps=False, entries=[]))
    svg = console.export_svg(title="", unique_id="matgrad")
    # The reader's own monospace font will do, and the page then fetches nothing.
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)


if __name__ == "__main__":
    (ROOT / "docs" / "functions.md").write_text(markdown(), encoding="utf-8")
    (ROOT / "docs" / "example.svg").write_text(picture(), encoding="utf-8")
