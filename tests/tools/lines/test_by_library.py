"""Time by library, and stripped libraries."""
import os
import pathlib
import re
import shutil

import pytest

from harness import TRACEFIT, Trace, mpirun, run, tracefit
from nest import HERE, copy_sources, lines_text, sample
from reports import json_report


def libraries(report):
    rows = {row["name"]: row for row in report["libraries"]}
    assert sum(row["exclusive_ns"] for row in rows.values()) == time_of(report, lambda _: True)
    return rows


def time_of(report, belongs):
    return sum(function["exclusive_ns"] for function in report["functions"] if belongs(function))


def test_an_instrumented_run_is_divided_exactly():
    tracefit("cc", "gcc", "-O2", "-DLIBRARY", "-shared", "-fPIC", HERE / "nest.c", "-o",
             "libnest.so")
    tracefit("cc", "mpicc.openmpi", "-O2", "-fopenmp", HERE / "team.c", "./libnest.so",
             "-o", "team", OMPI_CC="gcc")
    run(*mpirun(2), "./team", output="trace", overhead="off")
    report = json_report("trace")
    expected = {
        "libnest.so": time_of(report, lambda f: f["name"] in ("solve", "sweep")),
        "MPI": time_of(report, lambda f: f["name"].startswith("MPI_")),
        "OpenMP": time_of(report, lambda f: f["activity"].startswith("openmp")),
        "team": time_of(report, lambda f: re.match("main|pause|omp implicit task", f["name"]))}
    rows = libraries(report)
    assert {name: row["exclusive_ns"] for name, row in rows.items()} == expected
    assert not any(row["estimated"] for row in rows.values())
    assert re.search(r"\n +[\d.]+ m?s +[\d.]+ %  libnest.so: sweep\n",
                     tracefit("report", "--by", "library", "trace").stdout)


def test_functions_of_one_name_in_two_libraries():
    for name in "ab":
        run("gcc", "-O2", "-DLIBRARY", f"-Dsolve={name}", "-shared", "-fPIC", HERE / "nest.c", "-o",
            f"lib{name}.so")
    pathlib.Path("host.c").write_text("double a(), b(); int main() { return a() + b() < 0; }")
    run("gcc", "host.c", "./liba.so", "./libb.so", "-o", "host")
    sample("./host")
    report = json_report("trace")
    [sweep] = [function for function in report["functions"] if function["name"] == "sweep"]
    for name in ("liba.so", "libb.so"):
        assert libraries(report)[name]["exclusive_ns"] > sweep["exclusive_ns"] / 20
        assert any(loop["library"].endswith(name) for loop in report["loops"])


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """A run of a stripped program with a stripped library, and the library's build id."""
    folder = tmp_path_factory.mktemp("stripped")
    library = folder / "libnest.so"
    copy_sources(folder)
    run("gcc", "-O2", "-g", "-DLIBRARY", "-shared", "-fPIC", folder / "nest.c", "-o",
        folder / "whole")
    run("strip", folder / "whole", "-o", library)
    run("objcopy", "--only-keep-debug", folder / "whole", folder / "symbols")
    pathlib.Path(folder / "host.c").write_text(
        "double solve(); int main() { return solve() + solve() + solve() < 0; }")
    run("gcc", "-s", folder / "host.c", library, "-o", folder / "host")
    result = run(TRACEFIT, "run", "--", folder / "host", output=folder / "trace",
                 sample_period="200us")
    return folder, re.search(r"Build ID: (\w+)", run("readelf", "-n", library).stdout)[1], result


def test_only_the_stripped_library_that_matters_is_named(stripped):
    folder, build_id, result = stripped
    [warning] = [line for line in Trace(folder / "trace").summary["warnings"] if "stripped" in line]
    assert warning.startswith(f"{folder}/libnest.so is stripped") and warning in result.stderr
    assert f"debuginfod-find debuginfo {build_id}" in warning
    text = tracefit("report", "--by", "library", folder / "trace").stdout
    assert "libnest.so (stripped): libnest.so+0x" in text
    for text in (text, lines_text(folder / "trace")):
        assert f"{folder}/libnest.so is stripped" in text and build_id in text and "dbgsym" in text
    assert re.search(r"    libnest.so\+0x\w+-0x\w+ in libnest.so\+0x", text)


@pytest.mark.parametrize("file, place", [("whole", "libnest.so"), ("symbols", "libnest.so.debug"),
                                         ("symbols", "debuginfod_client/{}/debuginfo")])
def test_symbols_that_come_after_the_run(stripped, file, place):
    folder, build_id, _ = stripped
    copy = pathlib.Path(place.format(build_id))
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / file, copy)
    text = tracefit("report", "--lines", "--by", "library", "--search", ".", folder / "trace",
                    XDG_CACHE_HOME=os.getcwd(), DEBUGINFOD_CACHE_PATH="").stdout
    assert "libnest.so: sweep" in text and "libnest.so is stripped" not in text
    assert "kernel.h:3 in divide" in text and "nest.c:16-17 in sweep" in text


def test_constructs_get_the_names_that_the_run_would_have_given_them():
    pathlib.Path("team.c").write_text(
        "int main(void) {\n#pragma omp parallel num_threads(2)\n{\n#pragma omp barrier\n}\n}\n")
    os.mkdir("whole")
    run("gcc", "-g", "-fopenmp", "team.c", "-o", "whole/team")
    run("strip", "whole/team", "-o", "team")
    sample("whole/team", output="named")
    assert "team is stripped" in sample("./team").stderr

    def constructs(*arguments):
        return {f["name"] for f in json_report(*arguments)["functions"] if f["class"] == "openmp"}
    assert constructs("trace", "--search", "whole") == constructs("named") != constructs("trace")
