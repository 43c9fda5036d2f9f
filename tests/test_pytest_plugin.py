"""The plugin, as another project meets it."""

import subprocess
import sys
from xml.etree import ElementTree


def run_pytest(folder, *options):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "-p",
        "no:hypothesispytest",
        *options,
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)


def test_each_claim_is_a_test(tmp_path):
    lines = [
        "x: n",
        "grad(x^T x, x) == 2 x",
        "grad(x^T x, x) == 2 x",
        "grad(x^T A x, x) == 2 A x",
        "grad(sum(log(-1 - x.^2)), x) == x",
        "grad(x^T x, x) == 2 x $ )",
        "x^T x",
    ]
    (tmp_path / "claims.mg").write_text("\n".join(lines), encoding="utf-8")
    done = run_pytest(tmp_path, "--junitxml=report.xml", "-n", "2")
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    assert {case.get("name"): len(case) for case in cases} == {
        lines[1]: 0,
        f"{lines[1]} (2)": 0,
        lines[3]: 1,
        lines[4]: 1,
        "line 6": 1,
    }
    for words in (
        "claims.mg:4:21: fail",
        "holds if A is symmetric",
        "claims.mg:5:",
        "undecided",
        "claims.mg:6:",
    ):
        assert words in done.stdout


def test_options_and_a_file_without_claims(tmp_path):
    (tmp_path / "layout.mg").write_text("grad(A x, x) == A\ntr(B) == 0\n", encoding="utf-8")
    (tmp_path / "empty.mg").write_text("# nothing\n", encoding="utf-8")
    options = ["-o", "matgrad_layout=numerator", "--matgrad-seed=3", "--continue-on-collection-errors"]
    output = run_pytest(tmp_path, *options, "-k", "grad").stdout
    assert "empty.mg has no claim" in output
    assert "1 passed, 1 deselected, 1 error" in output


def test_nothing_heavy_is_imported_without_such_a_file():
    code = (
        "import sys, matgrad.pytest_plugin; sys.exit('numpy' in sys.modules or 'matgrad.expr' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
