"""A full disk is an error with status 2, which leaves files as they were."""

import contextlib
import os
import subprocess
import sys

import pytest

from matgrad.cli import app
from tests.cli.test_commands import PROCESS, run

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.mark.parametrize(
    "arguments",
    [
        ["diff", "x^2"],
        ["diff", "x^2", "--format=numpy"],
        ["check", "x + x == 3 x", "--format=json"],
        ["solve", "||x - a||^2", "--wrt=x", "--format=latex"],
        ["eval", "1", "--output=out.csv"],
        ["functions", "--format=markdown"],
        ["--help"],
    ],
    ids=" ".join,
)
def test_output_that_cannot_be_written(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.csv").write_text("earlier")
    # `run` keeps only the command that is named.
    monkeypatch.setattr(app.app, "registered_commands", app.app.registered_commands)
    monkeypatch.setattr(sys, "argv", ["matgrad", *arguments])
    with (
        open("/dev/full", "w") as full,
        open("errors", "w") as errors,
        contextlib.redirect_stdout(full),
        contextlib.redirect_stderr(errors),
        pytest.raises(SystemExit) as ending,
    ):
        app.run()
    assert ending.value.code == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "out.csv": "earlier",
        "errors": "error: the output is incomplete: No space left on device\n",
    }


def test_the_status_stands_when_the_error_cannot_be_written_either():
    with open("/dev/full", "w") as full:
        assert subprocess.run([*PROCESS, "--version"], stdout=full, stderr=full).returncode == 2


def test_a_result_that_does_not_fit_leaves_the_file(tmp_path):
    (tmp_path / "out.npy").write_text("earlier")
    # With -B, Python writes no bytecode, which the limit on the size of files would cut short.
    command = [sys.executable, "-B", "-m", "matgrad", "eval", "eye(20)", f"--output={tmp_path / 'out.npy'}"]
    done = subprocess.run(["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *command], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"") and b"File too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "out.csv")
    with open(os.open(tmp_path / "out.csv", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert run("eval", "2", f"--output={tmp_path / 'out.csv'}").exit_code == 0
        assert pipe.read() == "2.0\n"
