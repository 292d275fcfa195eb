"""Hot lines and loops of real programs, held against addr2line and against their source."""
import collections
import json
import os
import pathlib
import re
import shutil

import pytest

from harness import CLANG, CLANGXX, TRACEFIT, build, mpirun, run, tracefit
from nest import HERE, copy_sources, line_of, lines_text, profile_of, sample, sampled
from reports import json_report

C_BUILDS = [("gcc", "nest.c"), (CLANG, "nest.c"), ("g++", "nest.c", "-O3", "-flto", "-gdwarf-4"),
            (CLANGXX, "nest.c", "-xc++", "-gz", "-no-pie")]
FORTRAN = ("gfortran", "nest.f90", "-fno-inline")


def index_of(report, word):
    return next(i for i, function in enumerate(report["functions"]) if word in function["name"])


@pytest.mark.parametrize("how", [*C_BUILDS, FORTRAN], ids=lambda how: how[0])
def test_lines_are_those_of_addr2line_and_add_up_to_their_function(how):
    trace = sampled(*how)
    report = json_report(trace)
    sweep = index_of(report, "sweep")
    [addresses] = [r["addresses"] for r in profile_of(trace)[1] if "sweep" in r["name"]]
    places = run("addr2line", "-e", trace.parent / "nest", *(hex(a[1]) for a in addresses)).stdout
    expected = collections.Counter()
    for place, (_, _, samples, _) in zip(places.splitlines(), addresses, strict=True):
        expected[int(re.search(r":(\d+|\?)", place)[1].replace("?", "0"))] += samples
    found, sums = collections.Counter(), collections.Counter()
    for line in report["lines"]:
        sums[line["function"]] += line["exclusive_ns"]
        found[line["line"]] += line["samples"] * (line["function"] == sweep)
    assert found == expected and found.total() > 5
    assert sums == {i: report["functions"][i]["exclusive_ns"] for i in sums}


@pytest.mark.parametrize("how", C_BUILDS, ids=lambda how: how[0])
def test_an_inlined_line_has_its_text_and_its_calls(how):
    trace = sampled(*how)
    hot = json_report(trace)["lines"][0]
    assert [(re.sub(r"\(.*", "", at["in"]), at["file"], at["line"], at["text"].split("/* ")[1][:3])
            for at in [hot, *hot["inlined_at"]]] == [
        ("divide", f"{trace.parent}/kernel.h", line_of("kernel.h", "hot"), "hot"),
        ("relax", f"{trace.parent}/kernel.h", line_of("kernel.h", "middle"), "mid"),
        ("sweep", f"{trace.parent}/nest.c", line_of("nest.c", "call"), "cal")]


@pytest.mark.parametrize("how", [*C_BUILDS, FORTRAN], ids=lambda how: how[0])
def test_loops_are_nested_as_in_the_source(how):
    report = json_report(sampled(*how))
    sweep = index_of(report, "sweep")
    outer, inner = [loop for loop in report["loops"] if loop["function"] == sweep]
    assert (outer["line"], inner["line"]) == (line_of(how[1], "outer"), line_of(how[1], "inner"))
    assert inner["line"] < inner["last_line"] < line_of(how[1], "last") <= outer["last_line"]
    assert outer["parent"] is None and report["loops"][inner["parent"]] is outer
    assert outer["time_ns"] == outer["own_ns"] + inner["time_ns"] > 2 * outer["own_ns"]


def test_the_text():
    trace = sampled()
    text = lines_text(trace)
    assert re.search(r"~[\d.]+ ms +[\d.]+ %  kernel.h:3 in divide\n +\| return x / .*\n"
                     r" +inlined into relax at kernel.h:8\n +into sweep at nest.c:17\n", text)
    assert re.search(r"  nest.c:15-19 in sweep\n +\| for \(int i.*\n"
                     r".*    nest.c:16-17 in sweep", text)
    assert f"{trace.parent}/kernel.h:3 in divide" in lines_text(trace, "--all")
    assert "Hot lines" not in tracefit("report", trace).stdout


def test_without_debug_information_loops_are_addresses():
    trace = sampled("gcc", "nest.c", "-g0")
    report = json_report(trace)
    outer, inner = report["loops"][:2]
    assert "line" not in inner and inner["parent"] == 0
    assert outer["first_address"] < inner["first_address"] < inner["last_address"]
    code = run("objdump", "-d", trace.parent / "nest").stdout
    assert re.search(rf"{inner['last_address']:x}:.*\tj\w+ +{inner['first_address']:x} ", code)
    text = lines_text(trace)
    assert f"nest+{inner['first_address']:#x}-{inner['last_address']:#x} in sweep" in text
    assert "nest has no debug information" in text and "Compile with -g" in text


def test_a_run_without_samples_says_what_to_set():
    run(build(HERE / "nest.c"), output="trace")
    assert "TRACEFIT_SAMPLE_PERIOD=auto" in lines_text()
    assert [row["name"] for row in json_report("trace")["libraries"]] == ["nest"]


@pytest.mark.parametrize("flags, cause", [([], "rebuilt"), (["-Wl,--build-id=none"], "date")])
def test_another_build_is_refused_and_the_right_one_can_be_named(flags, cause):
    copy_sources(".")
    run("gcc", "-O2", "-g", *flags, "nest.c", "-o", "nest")
    sample("./nest")
    os.mkdir("kept")
    shutil.copy2("nest", "kept")
    run("gcc", "-O1", "-g", *flags, "nest.c", "-o", "nest")
    os.utime("nest", (1, 1))
    text = lines_text()
    assert cause in text and "--search" in text and "sweep" not in text
    assert "kernel.h:3 in divide" in lines_text("trace", "--search", "kept")
    os.remove("nest")
    assert "No such file" in lines_text()


def test_a_killed_job_keeps_its_lines():
    copy_sources(".")
    pathlib.Path("host.c").write_text(
        "#include <mpi.h>\n#include <signal.h>\ndouble solve(void);\n"
        "int main(void) { MPI_Init(0, 0); solve(); MPI_Barrier(MPI_COMM_WORLD); raise(SIGKILL); }")
    run("mpicc.openmpi", "-O2", "-g", "-DLIBRARY", "nest.c", "host.c", "-o", "host")
    os.mkdir("images")
    os.mkdir("trace")
    run(*mpirun(3), TRACEFIT, "run", "--", "./host",
        status=None, output="unused", persist="images", sample_period="200us")
    tracefit("recover", "trace", "images")
    header, regions = profile_of("trace")
    [sweep] = [region for region in regions if region["name"] == "sweep"]
    assert len({address for _, address, _, _ in sweep["addresses"]}) == len(sweep["addresses"])
    assert [module["path"] for module in header["modules"]].count(os.path.abspath("host")) == 1
    assert header["modules"][sweep["module"]]["path"] == os.path.abspath("host")
    assert json_report("trace")["lines"][0]["in"] == "divide"


@pytest.mark.parametrize("addresses", [[[99, 1, 1, 1]], [[0, 2**63 - 1, -1, 2**63 - 1]] * 3,
                                       [[0, 0, 0, 0]], ["text", [], None], 7])
def test_addresses_that_make_no_sense(addresses):
    shutil.copytree(sampled(), "trace")
    file = pathlib.Path("trace/profile.jsonl")
    header, regions, *ranks = map(json.loads, file.read_text().splitlines())
    for region in regions["regions"]:
        region["addresses"] = region["modules"] = addresses
    file.write_text("\n".join(map(json.dumps, [header, regions, *ranks])))
    report = json_report("trace")
    assert not report["loops"] and not any(line["file"] for line in report["lines"])
    assert sum(row["exclusive_ns"] for row in report["libraries"]) == \
        sum(function["exclusive_ns"] for function in report["functions"])


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_constructs_and_regions_have_the_lines_of_their_bodies(compiler):
    sample(build(HERE / "bodies.c", "-fopenmp", compiler=compiler))
    report = json_report("trace")
    for mark, owner in (("shared", "omp"), ("named", "phase")):
        line = next(line for line in report["lines"] if line["line"] == line_of("bodies.c", mark))
        function = report["functions"][line["function"]]
        assert owner in function["name"] and line["in"].startswith("main")
        assert function["exclusive_ns"] == sum(each["exclusive_ns"] for each in report["lines"]
                                               if each["function"] == line["function"])
    text = tracefit("report", "--lines", "--by", "library", "--all", "trace").stdout
    assert "within phase" in text
    assert len(set(re.findall(r"([\d.]+) % .* <idle>", text))) == 1 and text.count("<idle>") == 2
