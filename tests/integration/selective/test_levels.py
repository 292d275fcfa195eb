"""Detail levels, and the rules that raise them."""
import pathlib
import random

import otf2
import pytest

from controlled import (BETWEEN, BURST, CONTROLLED, attribute_sum, config, events, eventually,
                        leaves, levels, names, steps)
from harness import CLANGXX, Trace, build, record, run

HERE = pathlib.Path(__file__).parent
BOTH_HOOKS = pytest.mark.parametrize("compiler", ["clang-22", "gcc"])


def test_count_keeps_the_profile_and_no_timeline():
    trace = steps(4, level="count")
    assert trace.functions["leaf"]["calls"] == 10
    assert trace.calls() == []
    assert levels(trace) == ["count"]


@pytest.mark.parametrize("level", ["off", "forceoff"])
def test_off_records_nothing_and_says_so(level):
    result = run(build(CONTROLLED / "steps.c"), 4, level=level, output="trace")
    assert result.stdout == "10\n" and "nothing was recorded" in result.stderr
    assert not pathlib.Path("trace").exists()


def test_annotate_shows_only_what_a_rule_names():
    trace = steps(3, level="annotate", rules="[region solve]\nannotate = 2")
    assert trace.tree() == "solve\n" * 3
    assert trace.functions["leaf"]["calls"] == 6


@BOTH_HOOKS
def test_ranges_select_invocations_under_their_true_callers(compiler):
    trace = steps(12, level="count", compiler=compiler, rules="""
        [region solve]
        full = 2, 10-11
        annotate = 1-3""")
    assert leaves(trace, "solve") == [0, 2, 0, 10, 11]
    assert {path for path, _, _ in trace.calls() if path[-1] == "leaf"} == {
        ("main", "step", "solve", "leaf")}
    assert trace.functions["leaf"]["calls"] == 78
    assert levels(trace) == ["count", "annotate", "count", "full", "count", "annotate", "count",
                             "full", "count", "full", "count"]


@BOTH_HOOKS
def test_a_rule_raises_the_level_from_off(compiler):
    trace = steps(5, level="off", compiler=compiler, rules="[region step]\nfull = 2")
    assert trace.tree() == "step\n  solve\n    leaf\n    leaf\n"
    assert {name: entry["calls"] for name, entry in trace.functions.items()} == {
        "step": 1, "solve": 1, "leaf": 2}
    modes = [event.measurement_mode for event in events(trace, "MeasurementOnOff")]
    assert modes == [otf2.MeasurementMode.OFF, otf2.MeasurementMode.ON, otf2.MeasurementMode.OFF]


@BOTH_HOOKS
def test_a_rule_reaches_a_library_that_is_opened_later(compiler):
    library = build(CONTROLLED / "steps.c", "-shared", "-fPIC", "-Dmain=run", compiler=compiler)
    trace = record(build(HERE / "loader.c"), library, 5, level="off",
                   config=config("[region solve]\nfull = 3"))
    assert trace.tree() == "solve\n" + "  leaf\n" * 3
    assert trace.summary["warnings"] == []


def test_a_rule_never_lowers_the_level():
    trace = steps(3, rules="[region step]\nlevel = off\n[region solve]\nlevel = count")
    assert leaves(trace) == [1, 2, 3]


def test_forceoff_beats_the_rules_inside():
    trace = steps(3, rules="[region step]\nforceoff = 2\n[region leaf]\nfull = all")
    assert leaves(trace) == [1, 3]
    assert trace.functions["leaf"]["calls"] == 4


def test_a_rate_and_then():
    trace = steps(30, level="count", rules="""
        [region s?lve*]
        skip = 3
        every = 5
        limit = 3
        then = off""")
    assert leaves(trace) == [4, 9, 14]
    assert trace.functions["solve"]["calls"] == 14
    assert levels(trace)[-1] == "off"


def test_cycles_count_anew():
    trace = steps(12, level="count", rules="[region step]\nskip = 2\nlimit = 1\ncycles = 3")
    assert leaves(trace) == [3, 6, 9]


def test_only_invocations_inside_the_window_count():
    trace = steps(40, 0, 10000, level="count", rules="[region step]\nfrom = 200ms\nfull = 1-2")
    first, second = leaves(trace)
    assert second == first + 1
    start = next(start for path, start, _ in trace.calls() if path[-1] == "step")
    assert start - trace.definitions.clock_properties.global_offset >= 199e6


def test_the_end_of_a_window_is_a_limit():
    trace = steps(5, level="count", rules="[region step]\nto = 1ns\nthen = full")
    assert leaves(trace) == [2, 3, 4, 5]


@pytest.mark.parametrize("cap, shown, counted", [("annotate", {"solve": 1}, 6), ("count", {}, 6),
                                                 ("off", {}, 0)])
def test_a_cap_holds_whatever_a_rule_asks(cap, shown, counted):
    trace = steps(3, level="count", level_functions=cap, rules="[region solve]\nfull = 2")
    assert names(trace) == shown
    assert trace.functions.get("leaf", {"calls": 0})["calls"] == counted


def test_a_selected_invocation_outlasts_every_reduction():
    trace = steps(400, 2000, buffer_size="256K", windows="off",
                  rules="[region step]\nfull = 200")
    assert trace.summary["resolution_ns"] > 0
    assert leaves(trace).count(2000) == 1
    trace = steps(400, 2000, buffer_size="256K", rules="[region step]\nfull = 200", output="more")
    assert leaves(trace)[199] == 2000 and 1 < leaves(trace).count(2000) < 40


def test_too_much_selected_still_leaves_the_whole_run():
    trace = steps(400, 2000, level="count", buffer_size="256K", rules="[region step]")
    assert leaves(trace)[0] == 2000
    assert [limit["name"] for limit in trace.summary["limits"] if limit["name"] == "selected"]
    assert trace.summary["per_rank"][0]["full_ns"] is None
    assert trace.functions["leaf"]["calls"] == 800000


def test_level_changes_do_not_fill_the_buffer():
    trace = steps(100000, 1, level="off", buffer_size="256K", rules="[region step]\nlevel = count")
    assert trace.functions["leaf"]["calls"] == 100000
    assert 100 < len(levels(trace)) < 1000
    assert [limit["name"] for limit in trace.summary["limits"]] == ["levels"]


@BOTH_HOOKS
def test_a_selected_invocation_is_never_throttled(compiler):
    trace = steps(200, 1000, 1000, level="count", compiler=compiler, throttle_calls=100,
                  throttle_below="1s", rules="[region step]\nfull = 190")
    assert trace.functions["leaf"]["throttled"]
    assert leaves(trace) == [1000]
    assert trace.functions["step"]["calls"] == 200 and not trace.functions["step"]["throttled"]


def test_the_level_falls_however_a_selected_call_ends():
    rules = "".join(f"[region {name}]\nfull = 2\n"
                    for name in ("throws", "jumps", "tails", "timed"))
    trace = record(build(HERE / "jumps.cpp", compiler=CLANGXX), level="count", config=config(rules))
    assert [path[-2] for path, _, _ in trace.calls() if path[-1] == "inside"] == [
        "throws", "jumps", "tails", "timed"]
    assert "outside" not in names(trace)
    assert trace.functions["outside"]["calls"] == 12


def test_rules_can_be_limited_to_threads(puppet):
    program = puppet(level="count", config=config("""
        [region step]
        full = 2
        [region step]
        threads = 1
        full = 1-3"""))
    program.do("step 1", "step 2", "step 3", "spin")
    eventually(lambda: program.do("sum") > 300)
    trace = program.finish()
    assert leaves(trace) == [2]
    assert [leaves(trace, location=other) for other in trace.events
            if other and names(trace, other)] == [[50, 50, 50]]


def test_then_holds_for_the_very_next_iteration(puppet):
    program = puppet(config=config("[region loop]\nlimit = 1\nthen = count"))
    program.do("iteration loop", "step 1", "iteration loop", "step 2", "end loop")
    assert leaves(program.finish(), "loop") == [1]


def test_a_misspelt_rule_is_reported():
    trace = steps(1, rules="[region stpe]\n[region step]")
    assert [text for text in trace.summary["warnings"] if "matched no" in text] == [
        "the rule for 'stpe' matched no function or region"]


def test_a_broken_rule_stops_the_program_before_main():
    result = run(build(CONTROLLED / "steps.c"), 1, config=config("[region step]\nful = 2"),
                 status=2)
    assert result.stdout == "" and "rules.ini:2" in result.stderr


def test_sleds_are_patched_only_while_they_are_needed(puppet):
    program = puppet(level="off", config=config("[region phase]\nfull = 2"))
    assert program.do("begin phase", "step 1", "patched") == 0
    assert program.do("end phase", "begin phase", "step 2", "patched") == 2
    program.do("end phase")
    eventually(lambda: program.do("patched") == 0)
    program.do("step 3")
    assert program.finish().tree() == "phase\n  step\n    leaf\n    leaf\n"


def test_selected_calls_are_whole_while_other_threads_patch_and_unpatch(puppet):
    program = puppet(level="off", config=config("[region step]\nevery = 20000"))
    program.do("spin", "spin")
    eventually(lambda: program.do("sum") > 50 * 20000 * 30)
    trace = program.finish()
    counts = [count for location in trace.events for count in leaves(trace, location=location)]
    assert len(counts) >= 30 and set(counts) == {50}


def test_the_program_has_the_same_controls(puppet):
    program = puppet()
    assert program.do("level 1") == 4
    assert program.do("rule loop full = 2; annotate = 3") == 0
    assert program.do("rule loop ful = 2") == -1
    seen = [program.do("iteration loop", f"step {number}", "level") for number in range(1, 5)]
    assert seen == [1, 4, 2, 1]
    program.do("end loop", "rule step full = 6", "step 5", "step 6")
    assert program.do("snapshot") == 0
    for trace in Trace("trace/snapshot-1"), program.finish():
        assert leaves(trace, "loop") == [2, 0]
        assert leaves(trace) == [2, 6]
        assert [event.value for event in events(trace, "ParameterInt")] == [2, 3]
    assert any("did you mean full" in text for text in trace.summary["warnings"])


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_fortran_has_them_too(compiler):
    trace = record(build(HERE / "controls.f90", compiler=compiler), metric_period="off")
    shown = [path[-1] for path, _, _ in trace.calls() if path[-1] in ("step", "solve")]
    assert shown == ["step", "solve", "step"]
    assert trace.functions["solve"]["calls"] == 4
    assert not [name for name in trace.functions if "tracefit" in name]
    assert [event.string for event in events(trace, "ParameterString")].count("here") == 2
    values = [(event.metric.members[0].name, event.values[0]) for event in events(trace, "Metric")]
    assert values[:3] == [("integer", 2), ("real", 1), ("double", 0.5)]
    assert names(Trace(trace.result.stdout.strip()))["step"] == 2


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_levels_and_rules_gives_a_sound_trace(puppet, seed):
    dice = random.Random(seed)
    program = puppet(buffer_size="256K", burst_threshold="2us",
                     level_mpi=["full", "burst"][seed % 2],
                     reduce=["duration", "depth", "class,duration", "occurrence"][seed])
    words = ["off", "count", "annotate", "burst", "full", "forceoff"]
    regions = []
    for turn in range(600):
        roll = dice.random()
        if turn == 300:
            program.do("spin")
        elif roll < 0.1:
            program.do(f"level {dice.randrange(6)}")
        elif roll < 0.15:
            program.do(f"rule {dice.choice(['step', 'r0', 'r1', 'r*'])} "
                       f"level = {dice.choice(words)}; every = {dice.randrange(1, 4)}")
        elif roll < 0.4 and len(regions) < 4:
            regions.append(f"r{len(regions)}")
            program.do(f"begin {regions[-1]}")
        elif roll < 0.65 and regions:
            program.do(f"end {regions.pop()}")
        else:
            program.do(f"step {dice.randrange(30)}")
    order = ["main", "serve", "spin", "r0", "r1", "r2", "r3", "step", "leaf", BURST, BETWEEN]
    for trace in program.snapshot(), program.finish():
        limits = {limit["name"] for limit in trace.summary["limits"]}
        assert limits <= {"levels", "selected", "tables"}
        assert len(trace.summary["warnings"]) == len(limits)
        paths = {path for location in trace.events for path, _, _ in trace.calls(location)}
        assert paths
        for path in paths:
            assert list(path) == sorted(set(path), key=order.index)
            assert not {BURST, BETWEEN} & set(path[:-1])


def test_a_team_follows_its_master():
    trace = record(build(HERE / "team.c", "-fopenmp"), level="count",
                   config=config("[region step]\nfull = 3"))
    assert sorted(filter(None, (names(trace, each)["leaf"] for each in trace.events))) == [3, 3]
    assert trace.functions["leaf"]["calls"] == 30


def test_burst_sums_up_openmp_on_every_thread():
    trace = record(build(HERE / "team.c", "-fopenmp"), level="burst", burst_threshold="900us")
    threads = [each for each in trace.events if names(trace, each)]
    assert len(threads) == 2
    for thread in threads:
        assert set(names(trace, thread)) == {BURST, BETWEEN}
        assert names(trace, thread)[BURST] >= 5
        assert attribute_sum(trace, "openmp_calls", thread) >= 10
    # Between the steps the master computes, and the worker is idle.
    rests = [(start, end) for _, start, end in trace.calls(threads[0]) if end - start > 19e6]
    middles = [(start + end) // 2 for start, end in rests]
    covered = [middle for middle in middles for path, start, end in trace.calls(threads[1])
               if path == (BURST,) and start < middle < end]
    assert len(middles) - len(covered) >= 5


@pytest.mark.parametrize("ending", ["jump", "thread"])
def test_a_call_that_never_returns_still_has_its_actions(ending):
    program = build(HERE / "skipped_exits.c", "-pthread", compiler="gcc")
    record(program, ending, config=config("[region step]\nlimit = 1\nsnapshot = yes"))
    assert len(list(pathlib.Path("trace").glob("snapshot*"))) == 1
