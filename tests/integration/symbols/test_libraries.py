"""Compilers, shared libraries and files without symbols: the names are right, or it is said."""
import pathlib
import re
import shutil
import sys

import pytest
from harness import CLANG, TRACEFIT, build, record, run
from plugins import host, plugin

HERE = pathlib.Path(__file__).parent
COMPILERS = [CLANG, "gcc"]
HOOKS = {CLANG: "xray", "gcc": "fentry", "gfortran": "fentry",
         "flang-22": "instrument-functions"}


def inner_calls(trace):
    return [path[-1] for path, _, _ in trace.calls() if path[-2:-1] == ("plugin_run",)]


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_fortran_names_are_readable(compiler):
    trace = record(build(HERE / "solver.f90", "-O0", compiler=compiler))
    assert trace.result.stdout == "4.375\n"
    assert HOOKS[compiler] in trace.summary["hooks"] and not trace.summary["warnings"]
    calls = {name: entry["calls"] for name, entry in trace.functions.items()}
    assert (calls["physics::advance"], calls["physics::flux"], calls["legacy"]) == (3, 3, 1)
    assert [name for name in calls if re.fullmatch(r"(\w+::)?report", name)]
    assert ("physics::advance", "physics::flux") in {path[-2:] for path, _, _ in trace.calls()}
    assert trace.functions["physics::flux"]["line"] == 10


@pytest.mark.parametrize("library", COMPILERS)
@pytest.mark.parametrize("program", COMPILERS)
def test_a_linked_library(program, library):
    trace = record(host("-DLINKED", plugin("first", compiler=library), compiler=program))
    assert trace.tree() == "main\n  plugin_run\n    first\n"
    assert {HOOKS[program], HOOKS[library]} <= set(trace.summary["hooks"])
    assert not trace.summary["warnings"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_libraries_that_take_turns_at_one_address(compiler):
    first, other = (plugin(name, compiler=compiler) for name in ("first", "other"))
    trace = record(host(compiler=compiler), 0, first, other, other, first)
    assert len(set(trace.result.stdout.split())) == 1
    assert inner_calls(trace) == ["first", "other", "other", "first"]
    assert not trace.summary["warnings"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags, places", [([], 1), (["-DTAKES_PLACE"], 2000)],
                         ids=["same", "moved"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_libraries_that_come_back_take_no_more_room(compiler, flags, places, build_id):
    for name in ("first", "other"):
        shutil.copy(plugin(name, f"-Wl,--build-id={build_id}", compiler=compiler), name)
    trace = record(host(*flags, compiler=compiler), 0, *["./first", "./other"] * 1000,
                   buffer_size="256K", overhead="2%")
    # The monitor thread may map something just where a library has been.
    assert len(set(trace.result.stdout.split())) == pytest.approx(places, abs=20)
    assert trace.functions["first"]["calls"] == trace.functions["other"]["calls"] == 1000
    assert not trace.summary["limits"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_libraries_that_take_each_others_places_take_no_more_room(compiler):
    for name in ("first", "other"):
        shutil.copy(plugin(name, compiler=compiler), name)
    turns = ["./first", "+./other", "./first", "./other"] * 1500
    trace = record(host(compiler=compiler), 0, *turns, buffer_size="256K")
    assert trace.functions["first"]["calls"] == trace.functions["other"]["calls"] == 3000
    assert not trace.summary["limits"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_copy_of_a_library_keeps_its_names_when_the_original_comes_back(compiler):
    for name in ("first", "copy"):
        shutil.copy(plugin("first", compiler=compiler), name)
    trace = record(host(compiler=compiler), 0, "./first", "+./copy", "+./first", "./copy")
    assert inner_calls(trace) == ["first"] * 4


@pytest.mark.parametrize("compiler", COMPILERS)
def test_filters_and_rules_follow_a_library_that_moves(compiler):
    pathlib.Path("filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN EXCLUDE first SCOREP_REGION_NAMES_END\n")
    pathlib.Path("config").write_text("[settings]\nlevel = off\n[region other]\nfull = 2-3\n")
    command = [host("-DTAKES_PLACE", compiler=compiler), 0,
               *[plugin(name, compiler=compiler) for name in ("first", "other")] * 4]
    assert inner_calls(record(*command, filter="filter", output="filtered")) == ["other"] * 4
    assert record(*command, config="config").tree() == "other\nother\n"


def test_a_library_opened_300_times():
    trace = record(host(), 0, *[plugin("first")] * 300)
    assert trace.functions["first"]["calls"] == 300


@pytest.mark.parametrize("linked", [True, False], ids=["linked", "dlopen"])
@pytest.mark.parametrize("compiler, flags", [(CLANG, ["-fxray-instrument", "-fxray-shared",
                                                      "-fxray-instruction-threshold=1"]),
                                             ("gcc", ["-finstrument-functions"])], ids=COMPILERS)
def test_libraries_that_were_instrumented_by_hand(compiler, flags, linked):
    first, other = (plugin(name, *flags, compiler=compiler, traced=False)
                    for name in ("first", "other"))
    trace = record(host("-DLINKED", first)) if linked else record(host(), 0, first, other)
    assert inner_calls(trace) == (["first"] if linked else ["first", "other"])
    assert not trace.summary["warnings"]


def test_run_traces_a_program_that_was_instrumented_by_hand():
    program = host("-finstrument-functions", compiler="gcc", traced=False)
    trace = record(TRACEFIT, "run", "--", program, 0, plugin("first"))
    assert trace.tree() == "main\n  visit\n    plugin_run\n      first\n"


def test_openmp_constructs_in_libraries_that_take_turns():
    first, other = (plugin(name, "-fopenmp", traced=False) for name in ("first", "other"))
    program = host("-Wl,--no-as-needed", "-fopenmp", traced=False)
    trace = record(TRACEFIT, "run", "--", program, 0, first, other, first)
    regions = [path[0].split(":")[0] for path, _, _ in trace.calls() if len(path) == 1]
    assert regions == [f"omp parallel @ {name}" for name in ("first", "other", "first")]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_library_that_python_loads(compiler):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).plugin_run(ctypes.c_long(0))"
    trace = record(sys.executable, "-c", script, plugin("first", compiler=compiler))
    assert trace.tree() == "plugin_run\n  first\n"
    assert not trace.summary["warnings"]


def test_an_uninstrumented_library_is_warned_of():
    shutil.copy(plugin("first", traced=False), "libown.so")
    trace = record(host(), 0, "./libown.so")
    [warning] = trace.summary["warnings"]
    assert "not instrumented" in warning and ": libown.so;" in warning
    assert warning in trace.result.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"]],
                         ids=["pie", "fixed"])
def test_stripped_with_and_without_a_debug_file(compiler, flags):
    program = shutil.copy(host(*flags, compiler=compiler), "./host")
    library = plugin("first", compiler=compiler)
    address = re.search(r"(\w+) t visit", run("nm", program).stdout)[1]
    run("objcopy", "--only-keep-debug", program, "host.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=host.debug", program)

    trace = record(program, 0, library, output="with")
    assert trace.tree() == "main\n  visit\n    plugin_run\n      first\n"
    assert trace.functions["visit"]["file"].endswith("host.c") and not trace.summary["warnings"]

    pathlib.Path("host.debug").unlink()
    trace = record(program, 0, library, output="without")
    [name] = [path[1] for path, _, _ in trace.calls() if path[-1] == "first"]
    assert name.startswith("host+0x") and 0 <= int(name[7:], 16) - int(address, 16) < 16
    [warning] = trace.summary["warnings"]
    assert "host is stripped" in warning
