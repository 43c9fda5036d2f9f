"""Files and folders as inputs."""

import os

import pytest

from tests.cli.test_commands import records, run

CLAIM = "x + x == 2 x\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"good.mg": CLAIM, "blank.mg": "", "declares.mg": "# x\nx: n\n"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "x").mkdir()
    (tmp_path / "x" / "notes.txt").write_text(CLAIM)
    return tmp_path


@pytest.mark.parametrize("empty", ["blank.mg", "declares.mg", "x", "x/"])
@pytest.mark.parametrize("step", [1, -1])
def test_an_empty_input_is_an_error_among_good_ones(empty, step):
    result = run("check", *["good.mg", empty][::step])
    assert result.exit_code == 2 and f"{empty.rstrip('/')} has no" in result.stderr
    assert result.stdout.endswith("1 passed, 1 unreadable\n")


def test_an_empty_file_in_a_folder_is_an_error():
    found = [(r["file"], r["status"]) for r in records(run("check", ".", "--format", "json"))]
    assert found == [("blank.mg", "error"), ("declares.mg", "error"), ("good.mg", "pass")]


@pytest.mark.parametrize("command", ["diff", "check", "solve"])
def test_empty_standard_input_is_an_error(command):
    result = run(command, stdin="")
    assert result.exit_code == 2 and "standard input has no" in result.stderr


def test_a_folder_does_not_hide_the_expression_of_its_name():
    assert run("diff", "x", "--shape", "x: scalar", "--format", "text").stdout == "1\n"


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_linked_folders_are_searched_once(folder):
    (folder / "far").mkdir()
    (folder / "far" / "false.MG").write_text("x + x == 3 x\n")
    for link, target in {"x/a": "far", "x/b": "far", "x/self": "x", "far/back": "x"}.items():
        (folder / link).symlink_to(folder / target)
    result = run("check", "x", "--format", "json")
    assert [(r["file"], r["status"]) for r in records(result)] == [("x/a/false.MG", "fail")]
