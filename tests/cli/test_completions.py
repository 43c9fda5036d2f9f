"""The scripts in completions/ are Typer's, with one repair. Running this file rewrites them."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "completions"
FILES = {"bash": "matgrad.bash", "zsh": "_matgrad", "fish": "matgrad.fish", "powershell": "matgrad.ps1"}
ENVIRONMENT = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
# Loaded from fpath, the file is itself the completion function, so it must complete on that first call.
ZSH_ENDING = """if [[ $funcstack[1] == _matgrad ]]; then
  _matgrad_completion "$@"
else
  compdef _matgrad_completion matgrad
fi"""


def matgrad(**variables):
    command = [sys.executable, "-m", "matgrad"]
    return subprocess.run(command, env=ENVIRONMENT | variables, capture_output=True, text=True).stdout


def script(shell):
    text = matgrad(_MATGRAD_COMPLETE=f"source_{shell}").strip()
    return text.replace("compdef _matgrad_completion matgrad", ZSH_ENDING) + "\n"


@pytest.mark.parametrize("shell", FILES)
def test_script_is_current(shell):
    assert (FOLDER / FILES[shell]).read_text(encoding="utf-8") == script(shell)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ('matgrad diff "tr(Y^T M Y)" --wrt ', ["Y", "M"]),
        ("matgrad diff '-log(det(X))' --wrt ", ["X"]),
        ("matgrad solve '||X w + b - y||^2' --wrt w,", ["w,X", "w,b", "w,y"]),
        ("matgrad diff x --format js", ["json"]),
    ],
)
def test_completion_offers_what_fits(typed, offered):
    output = matgrad(
        _MATGRAD_COMPLETE="complete_fish", _TYPER_COMPLETE_FISH_ACTION="get-args", _TYPER_COMPLETE_ARGS=typed
    )
    assert output.split() == offered


@pytest.mark.skipif(not shutil.which("bash") or os.name == "nt", reason="needs bash")
def test_bash_completes_the_variable():
    program = f"""source "{FOLDER / "matgrad.bash"}"
        COMP_WORDS=(matgrad diff '"x^T A x"' --wrt ''); COMP_CWORD=4
        _matgrad_completion matgrad; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", program], env=ENVIRONMENT, text=True).split() == ["x", "A"]


if __name__ == "__main__":
    for name, file in FILES.items():
        (FOLDER / file).write_text(script(name), encoding="utf-8")
