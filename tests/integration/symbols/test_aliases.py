"""Functions with several names or addresses: what they are called, and what a filter matches."""
import pathlib
import shutil

import pytest

from harness import CLANG, CLANGXX, SHARED, build, record

HERE = pathlib.Path(__file__).parent
INDIRECT = HERE / "indirect.c"


def filtered(program, rules, block="REGION", output="filtered"):
    pathlib.Path("rules").write_text(f"SCOREP_{block}_NAMES_BEGIN\n{rules}\n")
    return record(program, filter="rules", output=output)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-pie"), ("gcc", "-no-pie -fno-pie"), ("gcc", "-fPIC"), ("gcc", "-Wl,-z,now"),
    ("gcc", "-no-pie -fno-pie -fcf-protection -Wl,-z,ibtplt"), ("gcc", "-fuse-ld=gold"),
    ("gcc", "-no-pie -fno-pie -fuse-ld=gold"), ("gcc", "-fuse-ld=lld"),
    ("gcc", "-no-pie -fno-pie -fuse-ld=lld"), (CLANG, "-pie")])
def test_a_function_behind_a_stub(compiler, flags):
    library = build(INDIRECT, "-DLIBRARY", "-shared", "-fPIC", compiler="gcc")
    program = build(INDIRECT, *flags.split(), str(library), compiler=compiler)
    functions = record(program).functions
    assert {name: functions[name]["calls"] for name in functions if "resolver" not in name} == {
        "main": 1, "cloned": 1, "imported": 1}
    line = INDIRECT.read_text().splitlines()[functions["cloned"]["line"] - 1]
    assert functions["cloned"]["file"] == str(INDIRECT) and "CLONED" in line
    assert set(filtered(program, "EXCLUDE cloned imported *.resolver").functions) == {"main"}


@pytest.mark.parametrize("compiler", ["g++", CLANGXX])
@pytest.mark.parametrize("rules, gone", [
    ("MANGLED _ZN4meshC1Em _ZN4meshD1Ev", {"mesh::mesh(unsigned long)", "mesh::~mesh()"}),
    ("MANGLED _ZN4meshC2* _ZN4meshD2Ev", {"mesh::mesh(unsigned long)", "mesh::~mesh()"}),
    ("old_name", {"new_name"}),
    (r"double\ mesh::volume(const\ count_t&)\ const int\ main()",
     {"mesh::volume(unsigned long const&) const", "main"})])
def test_a_filter_takes_any_name_of_a_function(compiler, rules, gone):
    program = build(HERE / "filtered.cpp", compiler=compiler)
    everything = set(record(program).functions)
    trace = filtered(program, "EXCLUDE " + rules)
    assert everything - set(trace.functions) == gone and not trace.summary["warnings"]


def test_fortran_names_in_a_filter():
    program = build(HERE / "names.f90", "-O0", compiler="gfortran")
    trace = filtered(program, "EXCLUDE * INCLUDE demo outside_ __heat_flow_MOD_relax")
    assert set(trace.functions) == {"MAIN", "outside", "heat_flow::relax"}


def test_a_file_goes_by_its_simplified_and_its_real_path():
    here = pathlib.Path.cwd().resolve()
    for folder in "objects", "sources":
        (here / folder).mkdir()
    (here / "link").symlink_to("sources")
    shutil.copy(SHARED / "extent.c", "sources")
    pathlib.Path("main.c").write_text("int inner(int, char **);\n#undef main\n"
                                      "int main(int n, char **v) { return inner(n, v); }\n")
    program = build(here / "objects/../link/extent.c", "-Dmain=inner", str(here / "main.c"))
    for folder, left in ("link", 1), ("sources", 1), ("objects", 3):
        trace = filtered(program, f"EXCLUDE {here}/{folder}/*", "FILE", f"without-{folder}")
        assert len(trace.functions) == left


def test_a_doubtful_filter_is_reported_once():
    trace = filtered(build(SHARED / "extent.c"), "EXCLUDE *\ninclude main")
    assert list(trace.functions) == ["main"]
    assert trace.result.stderr.count("rules:3: 'include' is taken for a keyword") == 1
