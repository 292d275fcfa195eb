"""No test is left out of `tools/dev test` for want of a line in a meson.build."""
import json

from harness import BUILD, ROOT

TESTS = ROOT / "tests"


def test_every_folder_of_pytest_files_is_run():
    tests = json.loads((BUILD / "meson-info" / "intro-tests.json").read_text())
    folders = {str(path.parent) for path in TESTS.rglob("test_*.py")} - {str(TESTS / "matrix")}
    assert folders == {test["cmd"][-1] for test in tests if "pytest" in test["cmd"]}


def test_every_check_test_is_built():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    sources = set(TESTS.rglob("*_test.c"))
    assert sources and sources <= {(BUILD / entry["file"]).resolve() for entry in commands}
