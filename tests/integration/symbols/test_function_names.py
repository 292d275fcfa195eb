"""Names, files and lines of the functions of real programs."""
import os
import pathlib
import re
import shutil
import sys

import pytest

from harness import CLANG, CLANGXX, build, record, run

HERE = pathlib.Path(__file__).parent
SOURCE = HERE / "names.cpp"
NAMES = {"operator": "physics::grid::operator<<(int)", "twice": "int physics::twice<int>(int)",
         "plain": "plain_"}
# A child's peak starts at its parent's, so a small process has to start it. In KiB.
PRINT_PEAK = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
              "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")


def assert_named(trace):
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if "// LINE " in line:
            function = trace.functions[NAMES[line.split()[-1]]]
            assert (function["file"], function["line"]) == (str(SOURCE), number)
    assert trace.functions[NAMES["twice"]]["mangled"] == "_ZN7physics5twiceIiEET_S1_"
    assert not trace.summary["warnings"]


@pytest.mark.parametrize("compiler, flag", [(CLANGXX, "-pie"), (CLANGXX, "-no-pie"),
                                            ("g++", "-gdwarf-4"), ("g++", "-gz")])
def test_cpp(compiler, flag):
    assert_named(record(build(SOURCE, flag, compiler=compiler)))


@pytest.mark.parametrize("compiler, nested", [("gfortran", "nested"),
                                              ("flang-22", "heat_flow::relax::nested")])
def test_fortran(compiler, nested):
    trace = record(build(HERE / "names.f90", "-O0", compiler=compiler))
    assert {"heat_flow::relax", nested, "outside", "MAIN"} <= set(trace.functions)
    assert trace.functions["outside"]["line"] == 13


@pytest.mark.parametrize("flag", ["-pie", "-Wl,--build-id=none"])
def test_a_stripped_program_has_offsets_unless_its_debug_file_is_there(flag):
    shutil.copy(build(SOURCE, flag, compiler=CLANGXX), "app")
    address, = re.findall(r"0*(\w+) T plain_", run("nm", "app").stdout)
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert_named(record("./app"))

    run("objcopy", "--only-keep-debug", build(SOURCE, "-gz", compiler="g++"), "app.debug")
    trace = record("./app", output="stripped")
    assert f"app+0x{address}" in trace.functions
    assert "app is stripped" in trace.summary["warnings"][0]
    assert "app is stripped" in trace.result.stderr


def split_off_debug_file(build_id="sha1", padding=0):
    shutil.copy(build(SOURCE, f"-Wl,--build-id={build_id}", compiler=CLANGXX), "app")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    os.truncate("app.debug", os.path.getsize("app.debug") + padding)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")


def test_checking_a_large_debug_file_does_not_make_it_resident():
    """Without a build id, all of it is read for its checksum."""
    split_off_debug_file("none", padding=256 << 20)
    trace = record(sys.executable, "-c", PRINT_PEAK, "./app")
    assert_named(trace)
    assert int(trace.result.stdout.split()[-1]) < 128 << 10


def test_a_stale_debug_file_does_not_hide_the_right_one():
    split_off_debug_file()
    pathlib.Path(".debug").mkdir()
    shutil.move("app.debug", ".debug")
    run("objcopy", "--only-keep-debug", build(SOURCE, compiler="g++"), "app.debug")
    assert_named(record("./app"))


def test_debuginfod_is_not_asked():
    """Its client reads a folder as it would a server."""
    split_off_debug_file()
    here = pathlib.Path.cwd()
    build_id, = re.findall(r"Build ID: (\w+)", run("readelf", "--notes", "app").stdout)
    (here / "buildid" / build_id).mkdir(parents=True)
    shutil.move("app.debug", here / "buildid" / build_id / "debuginfo")
    trace = record("./app", DEBUGINFOD_URLS=here.as_uri(), DEBUGINFOD_CACHE_PATH=here / "cache")
    assert "app is stripped" in trace.summary["warnings"][0] and not (here / "cache").exists()


def test_a_program_that_is_rebuilt_while_it_runs_keeps_its_names():
    shutil.copy(build(SOURCE, "-pie", compiler=CLANGXX), "app")
    assert_named(record("./app", "rm app && cp /bin/true app"))


def test_a_library_that_is_rebuilt_gets_no_wrong_names():
    pathlib.Path("main.c").write_text(
        '#include <stdio.h>\nint work(void);\n'
        'int main(void) { return work() + rename("new.so", "libwork.so"); }\n')
    for name, library in ("work", "libwork.so"), ("wrong", "new.so"):
        pathlib.Path(f"{name}.c").write_text(f"int {name}(void) {{ return 0; }}\n")
        shutil.copy(build(pathlib.Path(f"{name}.c").resolve(), "-shared", "-fPIC",
                          "-Wl,--build-id", compiler="gcc"), library)
    here = pathlib.Path.cwd()
    trace = record(build(here / "main.c", f"-L{here}", "-lwork", f"-Wl,-rpath,{here}",
                         compiler="gcc"))
    assert sorted(name.split("+")[0] for name in trace.functions) == ["libwork.so", "main"]
    assert "rebuilt" in trace.summary["warnings"][0]


def test_long_names():
    plain, nested = "f" * 100000, "n" * 3000
    pathlib.Path("long.cpp").write_text(
        f'extern "C" void {plain}() {{}}\nnamespace {nested} {{ void g(int) {{}} }}\n'
        f"int main() {{ {plain}(); {nested}::g(1); }}\n")
    trace = record(build(pathlib.Path("long.cpp").resolve(), "-O0", compiler=CLANGXX))
    assert sorted(re.sub("#[0-9a-f]{8}$", "#", name) for name in trace.functions) == [
        plain, "main", f"{nested}::g... #"]


def test_the_program_may_end_on_a_small_stack():
    trace = record(build(HERE / "small_stack.c", "-pthread", compiler=CLANG))
    assert trace.functions["leave"]["file"].endswith("small_stack.c")


def test_compressed_debug_information_is_not_unpacked_beyond_the_limit():
    pathlib.Path("ballast").write_bytes(bytes(13 << 20))
    run("objcopy", "--add-section", ".debug_macinfo=ballast",
        build(SOURCE, "-pie", compiler=CLANGXX), "app")
    run("objcopy", "--compress-debug-sections=zlib", "app")
    trace = record("./app")
    assert trace.functions[NAMES["twice"]]["line"] == 0
    assert "too large to unpack" in trace.summary["warnings"][0]


def test_the_programs_locale_does_not_reach_the_output():
    pathlib.Path("ascii").write_text(
        "CHARMAP\n" + "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128)) +
        "END CHARMAP\n")
    pathlib.Path("numbers").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    # It complains of the categories that are left out.
    run("localedef", "-c", "-f", "./ascii", "-i", "./numbers", "./comma", status=None)
    settings = {"LOCPATH": pathlib.Path.cwd(), "LC_ALL": "", "LANG": "C", "LC_NUMERIC": "comma"}
    assert run("printf", "%.1f", "1", **settings).stdout == "1,0"
    trace = record(build(SOURCE, "-pie", compiler=CLANGXX), overhead="2.5%", **settings)
    assert trace.summary["overhead"]["budget"] == 0.025
