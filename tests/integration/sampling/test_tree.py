"""Samples, blocked time and the callers of MPI and OpenMP in each thread's one call tree."""
import collections
import json
import pathlib

import pytest
from harness import CLANG, TRACEFIT, build, mpirun, record, run
from plugins import host, plugin

HERE = pathlib.Path(__file__).parent
MS = 1e6
ESTIMATED_CALLS, ESTIMATED_INCLUSIVE, ESTIMATED_EXCLUSIVE, SAMPLED = 8, 16, 32, 64
Node = collections.namedtuple("Node", "calls inclusive exclusive flags")
compilers = pytest.mark.parametrize("compiler", ["gcc", CLANG])


def trees(trace, rank=0):
    """For each thread with a tree, path -> Node. Paths begin at `main` if they pass it."""
    lines = list(map(json.loads, (trace.directory / "profile.jsonl").read_text().splitlines()))
    regions = next(line["regions"] for line in lines if "regions" in line)
    found = []
    for thread in next(line["threads"] for line in lines if line.get("rank") == rank):
        if not thread.get("tree", {}).get("paths"):
            continue
        paths, rows = [], thread["tree"]["paths"]
        for parent, region, *_ in rows:
            name = regions[region]["name"]
            paths.append((paths[parent] if parent >= 0 and name != "main" else ()) + (name,))
        found.append({path: Node(*row[2:6]) for path, row in zip(paths, rows)})
        if thread["index"] == 0:
            held = thread["tree"]["outside_ns"] + thread.get("vacant_ns", 0)
            held += sum(row[4] for row in rows)
            assert held == pytest.approx(thread["end_ns"] - thread["start_ns"], rel=1e-3)
    return found


def paths_to(tree, start):
    return [path for path in tree if path[-1].startswith(start)]


def mpi_job(compiler, **settings):
    run("mpicc.openmpi", "-O2", "-g", HERE / "callers.c", "-o", "callers", OMPI_CC=compiler)
    return record(*mpirun(2), TRACEFIT, "run", "--", "./callers", **settings)


@compilers
def test_mpi_calls_are_counted_under_their_real_callers(compiler):
    trace = mpi_job(compiler)
    [tree, *_], [waiting, *_] = trees(trace), trees(trace, 1)
    expected = {("main", *words[:4], "meet", "MPI_Barrier"): int(words[4])
                for words in map(str.split, trace.result.stdout.splitlines())}
    assert len(expected) == 256
    assert {path: tree[path].calls for path in expected} == expected
    assert not any(tree[path].flags for path in expected)
    assert tree["main", "jumps", "MPI_Barrier"].calls == 3
    assert sorted(tree[path].calls for path in paths_to(tree, "MPI_Barrier")
                  if "called_back" in path) == [1, 2]
    assert tree["main", "work"].flags & SAMPLED and tree["main", "work"].inclusive > 90 * MS
    assert sorted(path[0] for path in paths_to(tree, "MPI_Barrier") if "recurse" in path) == \
        ["(unknown callers)", "main"]
    # Rank 1 spins in MPI meanwhile. That time is exact, and in no other place.
    assert waiting["main", "jumps", "MPI_Barrier"].exclusive > 90 * MS
    assert not any(name.startswith("MPI_") for path in waiting for name in path[:-1])
    assert trace.functions["MPI_Barrier"]["estimated"] == []
    drawn = {path[-1] for location in trace.events if location >> 32
             for path, _, _ in trace.calls(location)}
    assert "work" in drawn and not any("MPI_" in name or "opal_progress" in name for name in drawn)


def test_lammps_as_it_comes():
    trace = record(*mpirun(2), TRACEFIT, "run", "--", "lmp", "-in",
                   HERE.parent / "openmp" / "melt.in", "-log", "none", overhead="2%")
    for rank in range(2):
        [tree, *_] = trees(trace, rank)
        callers = {path[-2].split("(")[0] for path in paths_to(tree, "MPI_Send")}
        assert {f"LAMMPS_NS::CommBrick::{way}_comm" for way in ("forward", "reverse")} <= callers
        assert all(len(path) > 3 for path in paths_to(tree, "MPI_"))


def test_with_small_tables_no_call_and_no_time_is_lost():
    trace = mpi_job(CLANG, buffer_size="256K", table_share="8%", sample_period="auto")
    assert "callers" in [limit["name"] for limit in trace.summary["limits"]]
    [tree, *_] = trees(trace)
    assert sum(tree[path].calls for path in paths_to(tree, "MPI_Barrier")) == 20008
    assert trace.functions["work"]["inclusive_ns"] > 90 * MS


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_fortran_bindings_are_no_callers(mpi):
    program = build(HERE / "callers.f90", "-fno-inline", compiler=f"mpif90.{mpi}", traced=False)
    [tree, *_] = trees(record(*mpirun(1, mpi), TRACEFIT, "run", "--", program))
    assert tree["main", "MAIN", "steps::meet", "MPI_Barrier"].calls == 5


@compilers
def test_openmp_constructs_and_their_kernels(compiler):
    program = build(HERE / "team.c", "-fopenmp", compiler=compiler, traced=False)
    master, worker, *_ = trees(record(TRACEFIT, "run", "--", program, OMP_WAIT_POLICY="active"))
    assert {path[:-1]: master[path].calls for path in paths_to(master, "omp parallel")} == \
        {("main", "predict", "solve"): 1, ("main", "solve"): 2}
    assert master["main", "serial"].inclusive > 25 * MS
    for tree, above in (master, ("main", "solve", "omp parallel")), (worker, ()):
        def kinds(start, tree=tree):
            return {tuple(name.split(" @ ")[0] for name in path if "omp_" not in name)
                    for path in paths_to(tree, start) if "predict" not in path}
        assert kinds("kernel") == {(*above, "omp implicit task", "kernel")}
        assert kinds("omp barrier") == {(*above, "omp implicit task", "synchronise", "omp barrier")}
    # An idle worker spins in the runtime, which is no work.
    assert all(path[0].startswith("omp implicit task") for path in worker)


@compilers
def test_samples_show_the_library_that_an_instrumented_function_calls(compiler):
    trace = record(host(compiler=compiler), 200, plugin("first", traced=False),
                   sample_period="auto")
    [tree] = trees(trace)
    [path] = paths_to(tree, "first")
    assert path[0] == "main" and path[-2] == "plugin_run"
    caller = tree[path[:-2]]
    assert caller.calls == 1 and not caller.flags & (ESTIMATED_CALLS | ESTIMATED_INCLUSIVE)
    assert caller.flags & ESTIMATED_EXCLUSIVE
    assert caller.inclusive >= tree[path].inclusive > 100 * MS > caller.exclusive


@pytest.mark.parametrize("traced", [False, True], ids=["plain", "instrumented"])
def test_time_off_the_cpu_is_charged_to_the_place_that_blocked(traced):
    trace = record(TRACEFIT, "run", "--", build(HERE / "blocks.c", compiler="gcc", traced=traced))
    main, thread = trees(trace)
    for tree, callers, how in ((main, ("main", "huge_frame", "nap"), "sleep"),
                               (main, ("main", "read_pipe"), "file"),
                               (thread, ("take_lock",), "lock"),
                               (thread, ("take_lock", "nap"), "sleep")):
        assert sum(tree[path].exclusive for path in paths_to(tree, f"(blocked: {how})")
                   if " ".join(callers) in " ".join(path)) > 100 * MS
    assert not any("sem_wait" in name for name in trace.functions)


def test_blocked_in_libraries_that_no_sample_has_seen():
    words = [word for name in ("first", "other") for word in (
        build(HERE / "opens.c", "-shared", "-fPIC", f"-DNAP={name}", traced=False), name)]
    [tree] = trees(record(TRACEFIT, "run", "--", build(HERE / "opens.c", traced=False), *words))
    assert tree["main", "first"].inclusive > 50 * MS < tree["main", "other"].inclusive


@compilers
def test_the_archive_enters_an_instrumented_function_once(compiler):
    trace = record(build(HERE / "sampled.c", compiler=compiler), sample_period="1ms")
    entered = [path[-1] for location in trace.events for path, _, _ in trace.calls(location)]
    assert entered.count("heavy") == entered.count("main") == 1


def test_run_samples_unless_it_is_told_not_to():
    program = build(HERE / "team.c", "-fopenmp", compiler="gcc", traced=False)
    pathlib.Path("config.ini").write_text("[settings]\nsample_period = off\n")
    periods = {}
    for name, settings in dict(auto={"overhead": "2%"}, tight={"overhead": "0.01%"},
                               off={"sample_period": "off"}, file={"config": "config.ini"}).items():
        trace = record(TRACEFIT, "run", "--", program, output=name, **settings)
        assert ("sample" in trace.summary["hooks"]) == (name in ("auto", "tight"))
        periods[name] = trace.summary.get("sampling", {"period_ns": 1e8})["period_ns"]
    assert 0.9 * MS < periods["auto"] < periods["tight"]
