"""The stacks of all threads, in crash dumps and in snapshots."""
import json
import pathlib
import signal

import pytest
from harness import TRACEFIT, build, run, tracefit
from reports import json_report

FOLDER = pathlib.Path(__file__).parent


def stacks_in(directory):
    rank = json.loads(pathlib.Path(directory, "profile.jsonl").read_text().splitlines()[-1])
    return [thread["stack"] for thread in rank["threads"] if "stack" in thread]


def own_names(stack, source):
    return [frame["name"] for frame in stack if frame.get("file") == str(source)]


def test_snapshots_have_every_stack_and_interrupt_nothing():
    source = FOLDER / "stacks.c"
    result = run(build(source), output="trace", buffer_size="256K")
    assert result.stdout == "0 1\n"
    snapshots = list(pathlib.Path("trace").glob("snapshot*"))
    found = {tuple(own_names(stack, source)) for each in snapshots for stack in stacks_in(each)}
    # On a very busy machine, a thread may miss one snapshot.
    assert len(snapshots) == 5
    assert found - {()} == {("main",), ("spin",), ("nap",), ("handle", "get_signal")}
    assert stacks_in("trace") == []


def test_a_snapshot_spares_a_thread_whose_signal_stack_is_too_small():
    source = FOLDER / "bystanders.c"
    run(build(source), "snapshot", output="trace", buffer_size="256K")
    _, spinner = stacks_in("trace/snapshot-1")
    assert spinner and all("region" in frame for frame in spinner)


def test_the_dump_at_an_exit_cuts_no_system_call_short():
    for turn in range(6):
        assert run(build(FOLDER / "bystanders.c"), "exit", output=f"trace{turn}").stdout == ""
    tracefit("recover", "trace0")
    assert len(stacks_in("trace0")) == 2


def test_a_thread_that_runs_on_has_its_stack_in_the_dump():
    source = FOLDER / "faults.c"
    run(build(source), "thread", output="trace", status=-signal.SIGSEGV)
    tracefit("recover", "trace")
    lines = pathlib.Path("trace/profile.jsonl").read_text().splitlines()
    regions = json.loads(lines[1])["regions"]
    # If it gets no CPU in time, its open calls stand in.
    names = [frame.get("name") or regions[frame["region"]]["name"]
             for frame in stacks_in("trace")[0]]
    assert names[:3] == ["spin", "case_thread", "main"]


@pytest.mark.parametrize("flags,function,line", [((), "plugged_in", 2), (("-s",), "main", None)])
def test_a_crash_in_a_library_that_nothing_has_seen_yet(flags, function, line):
    pathlib.Path("plugin.c").write_text("int *volatile p;\nint plugged_in(void) { return *p; }")
    plugin = build(pathlib.Path("plugin.c").resolve(), "-shared", "-fPIC", *flags, traced=False)
    plugin = plugin.rename("libplugin.so").resolve()
    run(build(FOLDER / "stacks.c"), plugin, output="trace", status=-signal.SIGSEGV)
    tracefit("recover", "trace")
    found = json_report()["findings"][0]
    assert found["function"] == function and line in (None, found["line"])
    assert "plugged_in" in found["listing"][1] and "main at stacks.c" in found["listing"][2]


@pytest.mark.parametrize("traced", [True, False])
def test_a_crash_among_more_threads_and_paths_than_the_tables_hold(traced):
    pathlib.Path("many.cpp").write_text("""#include <vector>
        template <int N> __attribute__((noinline)) void fill(volatile int &n)
        { if constexpr (N > 0) { fill<N - 1>(n); n = n + 1; fill<N / 8>(n); n = n + 1; } }
        namespace my { __attribute__((noinline)) int get(std::vector<int> &v) { return v.at(3); } }
        int main() {
        #pragma omp parallel num_threads(48)
        { volatile int n = 0; fill<60>(n);
        #pragma omp barrier
        #pragma omp single
        { std::vector<int> none; n = my::get(none); } } }""")
    program = build(pathlib.Path("many.cpp").resolve(), "-fopenmp", compiler="g++", traced=traced)
    run(*(() if traced else (TRACEFIT, "run", "--")), program, output="trace",
        TRACEFIT_BUFFER_SIZE="256K", status=-signal.SIGABRT)
    tracefit("recover", "trace")
    found = json_report()["findings"][0]
    assert found["function"].startswith("my::get") and found["line"] == 4
    assert "an exception that nothing caught" in found["text"]


def test_a_program_that_has_overwritten_its_heap_leaves_its_stack():
    # A sample in the middle of that would run into libunwind's part of the heap.
    run(build(FOLDER / "faults.c"), "overrun", output="trace", sample_period="off",
        status=-signal.SIGSEGV)
    tracefit("recover", "trace")
    found = json_report()["findings"][0]
    assert found["function"] == "case_overrun" and "which is not mapped" in found["text"]
    assert "main at faults.c" in found["listing"][-1]
