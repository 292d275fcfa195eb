"""Rules that count within the invocations of other regions."""
import pathlib

import pytest

from controlled import config, leaves, levels, names, steps
from harness import CLANG, CLANGXX, build, mpirun, record, run

HERE = pathlib.Path(__file__).parent
COMPILERS = pytest.mark.parametrize("compiler", [CLANG, "gcc"])
LEVELS = pytest.mark.parametrize("level", ["off", "count"])


def nested(rules, *arguments, compiler=CLANG, flags=(), level="count", **settings):
    return record(build(HERE / "nested.c", *flags, compiler=compiler), *arguments, level=level,
                  config=config(rules), **settings)


def sweeps(trace, location=0):
    """The digits of the sweeps that were traced in full: see nested.c."""
    return [count for count in leaves(trace, "sweep", location) if count]


def snapshots():
    return len(list(pathlib.Path("trace").glob("snapshot*")))


@LEVELS
@pytest.mark.parametrize("compiler, flags", [(CLANG, ()), ("gcc", ()),
                                             ("gcc", ("-finstrument-functions",))])
def test_an_invocation_within_some_of_another_region(compiler, flags, level):
    trace = nested("[region solve]\nwithin = step: 2-3\nfull = 2", compiler=compiler, flags=flags,
                   level=level)
    assert sweeps(trace) == [221, 222, 223, 321, 322, 323]
    assert {path for path, _, _ in trace.calls() if path[-1] == "solve"} == {
        ("step", "solve") if level == "off" else ("main", "step", "solves", "solve")}
    assert trace.functions["step"]["calls"] == (2 if level == "off" else 4)
    assert trace.summary["warnings"] == []


@pytest.mark.parametrize("keys, expected", [
    ("within = step\nfull = 4", [121, 221, 321, 421]),
    ("within = st?p: 1, 4-\nfull = 9-", [133, 433]),
    ("within = step: 2\nskip = 1\nevery = 3", [212, 222, 232]),
    ("within = step: 2-3\nskip = 1\nlimit = 1\ncycles = 2", [212, 221, 312, 321]),
    ("within = step: 2-3\nwithin = solve: 3\nfull = 1", [231, 331]),
    ("within = main\nwithin = step: 4\nwithin = solve\nfull = 2", [412, 422, 432]),
    ("within = solve: 3\nfull = 1", [121]),
    ("within = step: 1\nwithin = solve*: 2\nfull = 1", [121]),
    ("within = solve\nwithin = step", []),
    ("within = sweep", []),
    ("within = step: 2\nfrom = 1h", []),
])
def test_what_a_rule_selects(keys, expected):
    assert sweeps(nested("[region sweep]\n" + keys)) == expected


def test_the_outer_region_keeps_its_own_rule():
    own = "[region solve]\nskip = 1\nevery = 8\nlimit = 2\n"
    inner = "[region sweep]\nwithin = solve: 3\nfull = 1\n"
    for number, rules in enumerate([own + inner, inner + own]):
        trace = nested(rules, output=f"trace{number}")
        assert sweeps(trace) == [111, 112, 113, 121, 311, 312, 313]


def test_the_last_rule_that_holds_decides_and_the_others_count_on():
    trace = nested("""
        [region sweep]
        full = 4, 16, 28
        [region sweep]
        within = step: 2, 4
        full = 2
        [region sweep]
        within = step: 4
        within = solve: 3
        full = 3""")
    assert sweeps(trace) == [111, 212, 311, 412, 433]


@COMPILERS
@LEVELS
@pytest.mark.parametrize("within, expected", [("", [42, 32, 22, 12]), (": 2", [31]),
                                              (": 1, 4", [42, 21])])
def test_a_call_counts_in_the_innermost_listed_invocation(compiler, level, within, expected):
    trace = nested(f"[region solve]\nwithin = recursive_step{within}\nfull = 2", "recursive",
                   compiler=compiler, level=level)
    assert sorted(count // 10 for count in sweeps(trace)[::3]) == sorted(expected)


def test_a_region_within_itself():
    trace = nested("[region recursive_step]\nwithin = recursive_step: 2\nfull = 2", "recursive")
    assert sweeps(trace) == [411, 412, 413, 421, 422, 423]


@COMPILERS
@LEVELS
def test_the_outer_call_may_end_in_a_tail_call(compiler, level):
    trace = nested("[region sweep]\nwithin = jumping_step: 2\nfull = 9-", "jump",
                   compiler=compiler, level=level)
    assert sweeps(trace) == [233]
    assert levels(trace)[-1] == level


@LEVELS
@pytest.mark.parametrize("compiler", [CLANGXX, "g++"])
@pytest.mark.parametrize("name", ["grid::step", '"grid::step(int, char const*)"'])
def test_an_exception_or_a_jump_ends_the_outer_call(compiler, level, name):
    trace = record(build(HERE / "nested.cpp", compiler=compiler), level=level,
                   config=config(f"[region sweep]\nwithin = {name}: 2-3"))
    assert sweeps(trace) == [21, 31]


@LEVELS
def test_user_regions_that_a_wrapper_begins(level):
    trace = nested("""
        [region timed solve]
        within = timed step: 2
        full = 3
        [region sweep]
        within = timed step: 3
        within = timed solve: 2
        full = 1""", "timed", level=level)
    assert sweeps(trace) == [231, 232, 233, 321]


@LEVELS
def test_mpi_calls_as_inner_and_outer_regions(level):
    program = build(HERE / "nested.c", "-DWITH_MPI", compiler="mpicc.openmpi")
    trace = record(*mpirun(2), program, "reduce", level=level, config=config("""
        [region MPI_Barrier]
        within = reducing_step: 2-3
        full = 2
        [region sweep]
        within = MPI_Reduce_local: 4
        ranks = 1
        full = 5"""))
    assert [names(trace, rank)["MPI_Barrier"] for rank in (0, 1)] == [2, 2]
    assert [sweeps(trace, rank) for rank in (0, 1)] == [[], [422]]


@COMPILERS
@LEVELS
def test_workers_are_within_what_their_master_is(compiler, level):
    trace = nested("""
        [region sweep]
        within = step: 2-3
        within = solve: 2
        full = 3-
        [region sweep]
        within = step: 4
        threads = 1
        full = 1, 10-
        [region solve]
        within = step: 1-2
        annotate = 1
        snapshot = yes""", compiler=compiler, flags=["-fopenmp"], level=level)
    assert [sweeps(trace, thread << 32) for thread in (0, 1)] == [[223, 323], [223, 323, 411]]
    assert snapshots() == 2


def test_actions_follow_each_limit_and_then_the_last():
    trace = nested("""
        [region sweep]
        within = step: 2-3
        within = solve: 1-2
        full = 1
        snapshot = yes
        then = off""")
    assert sweeps(trace) == [211, 221, 311, 321]
    assert snapshots() == 4
    assert trace.functions["sweep"]["calls"] == 31 and levels(trace)[-1] == "off"


@COMPILERS
def test_the_outer_function_is_never_throttled(compiler):
    trace = steps(300, 0, 1000, level="count", compiler=compiler, throttle_calls=10,
                  throttle_below="1s", rules="[region solve]\nwithin = step: 290")
    assert trace.functions["leaf"]["throttled"] and not trace.functions["step"]["throttled"]
    assert leaves(trace) == [290]


def test_the_program_can_nest_rules(puppet):
    program = puppet(level="count")
    program.do("iteration loop", "step 1", "iteration loop", "step 2")
    assert program.do("rule step within = loop: 0") == -1
    assert program.do("rule step within = loop: 4; full = 2") == 0
    for number in 3, 4, 5:
        program.do("iteration loop", f"step {number}1", "rule serve count = 9", f"step {number}2")
    assert leaves(program.finish()) == [42]


def test_a_reload_keeps_an_unchanged_rule_and_starts_a_changed_one(puppet):
    rules = "[region step]\nwithin = loop: {}\nfull = 2"
    program = puppet(level="off", config=config(rules.format(1)))
    program.do("iteration loop", "step 11")
    program.ctl("reload")
    program.do("step 12", "iteration loop", "step 21")
    config(rules.format("2-3"))
    program.ctl("reload")
    program.do("step 22", "step 23", "iteration loop", "step 31", "step 32")
    assert leaves(program.finish()) == [12, 32]


def test_a_recursion_that_outgrows_the_tables_only_loses_its_depths():
    pathlib.Path("deep.c").write_text("""
        volatile int sink;
        __attribute__((noinline)) void leaf(void) { sink = 1; }
        __attribute__((noinline)) void dive(int left) { leaf(); if (left) dive(left - 1); sink++; }
        int main(void) { dive(20000); leaf(); dive(0); return 0; }""")
    trace = record(build("deep.c"), level="off", buffer_size="256K",
                   config=config("[region leaf]\nwithin = dive\nfull = 1"))
    assert [path for path, _, _ in trace.calls()][-2:] == [("dive",), ("dive", "leaf")]
    assert ("leaf",) not in {path for path, _, _ in trace.calls()}
    assert "tables" in {limit["name"] for limit in trace.summary["limits"]}


def test_a_misspelt_outer_name_is_reported():
    assert nested("[region solve]\nwithin = stpe: 2").summary["warnings"] == [
        "the rule for 'solve' is within 'stpe', which matched no function or region"]


def test_bad_invocations_stop_the_program_before_main():
    result = run(build(HERE / "nested.c"), config=config("[region solve]\nwithin = step: 3-1"),
                 status=2)
    assert "rules.ini:2: bad invocations '3-1' of 'step'" in result.stderr
