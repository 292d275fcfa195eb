"""Sampling. The programs spin for a given CPU time, which other load only makes take longer."""
import json
import pathlib
import re

import pytest
from harness import BUILD, CLANG, CLANGXX, TRACEFIT, build, record, run
from plugins import host, plugin

HERE = pathlib.Path(__file__).parent
MS = 1e6


def program(name="sampled.c", **options):
    return build(HERE / name, **{"compiler": "gcc", "traced": False, **options})


def sample(*command, period="1ms", perf=True, **settings):
    wrapper = [] if perf else [program("no_perf.c")]
    return record(*wrapper, TRACEFIT, "run", "--", *command, sample_period=period, **settings)


def sampled_threads(trace):
    """For each location of samples: its entry in the profile, and path -> samples."""
    _, regions, rank = map(json.loads, (trace.directory / "profile.jsonl").read_text().splitlines())
    for thread in rank["threads"]:
        if thread["kind"] == "samples":
            names = []
            for parent, region, *_ in thread["paths"]:
                callers = names[parent] if parent >= 0 else ()
                names.append(callers + (regions["regions"][region]["name"],))
            yield thread, {name: path[2] for name, path in zip(names, thread["paths"])}


def paths_to(trace, name):
    return [path for _, paths in sampled_threads(trace) for path in paths if path[-1] == name]


def timeline(trace):
    return [call for thread, _ in sampled_threads(trace)
            for call in trace.calls(thread["location"])]


@pytest.mark.parametrize("perf", [True, False], ids=["perf", "posix"])
@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_samples_estimate_time(compiler, perf):
    trace = sample(program(compiler=compiler), perf=perf)
    assert "sample" in trace.summary["hooks"]
    heavy, light, outer = (trace.functions[name] for name in ("heavy", "light", "outer"))
    assert heavy["samples"] > light["samples"] > 0
    assert heavy["sampled"] and heavy["calls"] == heavy["kept"] == 0
    assert 140 * MS < outer["inclusive_ns"] < trace.summary["duration_ns"]
    [path] = paths_to(trace, "heavy")
    assert path[0] == "_start" and path[-3:] == ("main", "outer", "heavy")
    drawn = [path[-1] for path, _, _ in timeline(trace) if path[-1] in ("heavy", "light")]
    assert drawn == sorted(drawn) and set(drawn) == {"heavy", "light"}
    coarse = any("perf events" in warning for warning in trace.summary["warnings"])
    assert coarse or sum(entry["samples"] for entry in trace.summary["functions"]) > 150


def test_through_signal_handlers_and_odd_frames():
    [path] = paths_to(sample(program(), "frames"), "light")
    assert path[0] == "_start" and "main" in path
    assert [name.split(".")[0] for name in path[-4:]] == ["handler", "huge_frame", "realigned",
                                                          "light"]


def test_a_stack_that_is_too_deep_says_so():
    trace = sample(program(), "recursion")
    assert {path[0] for path in paths_to(trace, "light")} == {"_start", "(unknown callers)"}
    assert 70 * MS < trace.functions["recurse"]["inclusive_ns"] < trace.summary["duration_ns"]


def test_on_a_fiber():
    assert sample(program(), "fiber").functions["light"]["samples"] > 0


@pytest.mark.parametrize("perf", [True, False], ids=["perf", "posix"])
def test_every_thread_is_sampled(perf):
    trace = sample(program(), "threads", perf=perf)
    for name in ("masked_thread", "short_thread", "c11_thread"):
        assert trace.functions[name]["inclusive_ns"] > 0
    assert len(list(sampled_threads(trace))) <= 5


def test_time_in_the_kernel_is_not_lost():
    trace = sample(program(), "kernel")
    assert trace.functions["read_zeros"]["inclusive_ns"] > 50 * MS


def test_sleep_is_drawn_as_such():
    calls = timeline(sample(program(), "sleep"))
    drawn = [path[-1][0] for path, _, _ in calls
             if path[-1] in ("light", "(blocked: sleep)", "heavy")]
    assert re.fullmatch(r"l+\(+h+", "".join(drawn))
    assert sum(end - start for path, start, end in calls if "usleep" in path[-1]) > 100 * MS


@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_beside_instrumentation(compiler):
    trace = record(program(compiler=compiler, traced=True), sample_period="1ms")
    names = [entry["name"] for entry in trace.summary["functions"]]
    assert names.count("heavy") == 1
    heavy = trace.functions["heavy"]
    assert heavy["calls"] == heavy["kept"] == 1 and heavy["samples"] > 0 and not heavy["sampled"]
    [(_, start, end)] = [call for call in trace.calls() if call[0][-1] == "heavy"]
    assert heavy["inclusive_ns"] == pytest.approx(end - start, abs=100)
    assert [thread["name"] for thread, _ in sampled_threads(trace)] == ["Samples of thread 0"]


def test_thinning_keeps_the_whole_run_and_every_count():
    trace = sample(program(), "long", period="50us", buffer_size="256K", table_share="70%")
    coarse = any("perf events" in warning for warning in trace.summary["warnings"])
    assert coarse or any(step.get("stream") == "sample" for step in trace.summary["reductions"])
    drawn = [path[-1][0] for path, _, _ in timeline(trace) if path[-1] in ("heavy", "light")]
    assert re.fullmatch("(h+l+){8}", "".join(drawn))
    [(_, paths)] = sampled_threads(trace)
    total = sum(entry["samples"] for entry in trace.summary["functions"])
    assert total == sum(paths.values()) and (coarse or total > 12000)
    assert 1300 * MS < trace.functions["main"]["inclusive_ns"] < trace.summary["duration_ns"]


@pytest.mark.parametrize("perf", [True, False], ids=["perf", "posix"])
def test_no_call_is_interrupted(perf):
    trace = sample(program("blocking.c"), period="50us", perf=perf)
    assert trace.functions["main"]["inclusive_ns"] > 0
    assert not perf or trace.functions["block_briefly"]["inclusive_ns"] > 0


@pytest.mark.parametrize("mode", ["libunwind", "handler_on_stack", "tiny_stack", "masked_handler",
                                  "fiber", "closed_input"])
def test_a_fragile_program_is_not_harmed(mode):
    fragile = build(HERE / "fragile.c", "-lunwind-x86_64", "-lunwind", "-Wl,-z,now", compiler="gcc",
                    traced=False)
    trace = record("sh", "-c", f"ulimit -v 16000000; exec {TRACEFIT} run -- {fragile} {mode} <&-",
                   sample_period="100us")
    assert any("signal stack" in warning for warning in trace.summary["warnings"]) == (
        mode == "tiny_stack")


def test_a_short_thread_keeps_the_time_after_its_last_sample():
    trace = sample(program(), "threads", period="6ms")
    assert trace.functions["short_thread"]["inclusive_ns"] > 80 * MS


def test_open_gets_the_lowest_descriptor():
    assert sample(program("descriptors.c")).result.stdout == "0\n"


def test_exec_while_sampling():
    trace = sample("/bin/sh", "-c", f"i=0; while [ $i -lt 9999 ]; do i=$((i+1)); done; "
                   f"exec {program()}", period="200us")
    assert trace.functions["heavy"]["samples"] > 0


def test_a_wrapper_script_leaves_no_trace_of_its_own():
    traced = program(traced=True)
    trace = sample("/bin/sh", "-c", f"i=0; while [ $i -lt 2999 ]; do i=$((i+1)); done; "
                   f"{traced}; true", period="200us")
    assert trace.functions["heavy"]["samples"] > 0
    assert [path.name for path in pathlib.Path().iterdir()] == ["trace"]


def test_a_program_that_takes_the_signal_keeps_it():
    trace = sample(program(), "urgent")
    assert trace.functions["light"]["samples"] > 0 and trace.functions["heavy"]["samples"] > 0
    assert not trace.summary["warnings"]


def test_a_program_that_takes_both_signals_is_told():
    trace = sample(program(), "urgent", "both")
    assert trace.functions["light"]["samples"] > 0 and "heavy" not in trace.functions
    (warning,) = trace.summary["warnings"]
    assert "SIGURG" in warning and "SIGWINCH" in warning


@pytest.mark.parametrize("traced", [False, True], ids=["plain", "instrumented"])
def test_no_deadlock_with_dlopen_malloc_and_exceptions(traced):
    libraries = [plugin(name, traced=False) for name in ("first", "second")]
    stress = build(HERE / "stress.cpp", compiler=CLANGXX, traced=traced)
    trace = sample(stress, *libraries, period="50us", buffer_size="1M")
    assert trace.result.stdout == "done\n"
    assert trace.functions["fail()"]["inclusive_ns"] > 0


def test_two_libraries_at_one_address_keep_their_names():
    first, other = (plugin(name, traced=False) for name in ("first", "other"))
    trace = sample(host(traced=False), 40, first, other, first)
    assert len(set(trace.result.stdout.split())) == 1
    drawn = [path[-1][0] for path, _, _ in timeline(trace) if path[-1] in ("first", "other")]
    assert re.fullmatch("f+o+f+", "".join(drawn))
    assert {path[-2] for path in paths_to(trace, "other")} == {"plugin_run"}


def test_the_program_gets_no_new_libraries():
    needed = run("readelf", "-d", BUILD / "lib" / "libtracefit.so").stdout
    assert "libc.so" in needed and not re.search(r"libunwind|libg?omp|libstdc\+\+", needed)
