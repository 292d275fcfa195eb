"""Each internal limit is passed: the program goes on, and the summary says what was lost."""
import pathlib
import re

import harness
import pytest
from cases import build, counts, limits, traced, tree

each_hook = pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])


def record(*arguments, hook="xray", **settings):
    return harness.record(build("limits.c", hook), *arguments, **settings)


@each_hook
def test_recursion_50000_deep(hook):
    trace = record("recursion", 50000, hook=hook)
    assert not limits(trace)
    assert {name: entry["kept"] for name, entry in trace.functions.items()} == counts(trace) == {
        "case_recursion": 1, "descend": 50000, "work": 1, "afterwards": 1}


@each_hook
def test_recursion_beyond_the_frames(hook):
    trace = record("recursion", 50000, hook=hook, buffer_size="256K")
    assert counts(trace) == {"case_recursion": 1, "descend": 50000, "work": 1, "afterwards": 1}
    assert limits(trace)["stack"] > 40000 and "stack frame" in trace.result.stderr
    assert trace.calls()[-1][0] == ("case_recursion", "afterwards")


@each_hook
def test_a_million_paths(hook):
    trace = record("paths", hook=hook, buffer_size="1M")
    assert counts(trace) == {"case_paths": 1, **{f"{level}{index}": 10 ** depth for depth, level
                                                 in enumerate("abcdef") for index in range(10)}}
    assert list(limits(trace)) == ["paths"]


def test_more_regions_than_the_table_holds():
    trace = record("regions", 20000, buffer_size="256K")
    assert limits(trace)["regions"] and counts(trace)["(other region)"]
    assert trace.summary["calls_seen"] == 20001


def test_more_threads_than_the_table_holds():
    trace = record("threads", 400, buffer_size="256K")
    assert limits(trace)["threads"] > 0
    assert counts(trace)["meet"] + limits(trace)["threads"] == 400


def test_threads_that_end_give_back_their_location_and_signal_stack():
    trace = record("one_thread_after_another", 2000, buffer_size="256K")
    assert counts(trace)["meet"] == 2000 and not limits(trace)
    assert trace.summary["per_rank"][0]["threads"] <= 3


def test_more_open_calls_than_the_reserve_has_ends_for():
    trace = record("full_at_depth", 700, buffer_size="256K", reduce="occurrence")
    assert counts(trace) == {"case_full_at_depth": 1, "fill_at_depth": 700, "work": 200000}
    assert limits(trace)["records"] == 700 - trace.functions["fill_at_depth"]["kept"]
    assert trace.functions["case_full_at_depth"]["kept"] == 1


def test_more_warnings_than_the_tables_hold():
    unknown = {f"TRACEFIT_{number}_{'X' * 40}": 1 for number in range(1500)}
    trace = record("recursion", 3, buffer_size="256K", **unknown)
    assert limits(trace)["tables"] and trace.summary["calls_seen"] == 6


def test_an_output_path_that_is_too_long():
    result = harness.run(build("limits.c", "xray"), "unbalanced", output="d/" * 2000, status=2)
    assert "TRACEFIT_OUTPUT" in result.stderr and "too long" in result.stderr


def test_a_command_line_is_cut_off():
    assert len(record("unbalanced", "x" * 2000).summary["command"]) == 1023


def test_an_end_without_a_begin():
    trace = record("unbalanced")
    assert limits(trace) == {"unbalanced": 1} and trace.tree() == "case_unbalanced\n  work\n"


@pytest.mark.parametrize("comes_back", [0, 1])
def test_a_clock_that_steps_back(comes_back):
    trace = record("clock", comes_back, clock="monotonic", **harness.interposing("clock_gettime"))
    assert limits(trace)["clock"] >= 6
    assert trace.tree() == tree("""
        case_clock
          descend
            descend
              work
          descend
            descend
              work
          afterwards
        """)


@each_hook
def test_a_name_of_100_kb(hook):
    name = "n" * 100000
    source = pathlib.Path("long.c").resolve()
    source.write_text(f"__attribute__((noinline)) void {name}(void) {{ __asm__(\"\"); }}\n"
                      f"int main(void) {{ {name}(); }}\n")
    assert traced(source, hook).tree() == f"main\n  {name}\n"


def test_every_limit_is_documented():
    vocabulary = (harness.ROOT / "lib/image/vocabulary.h").read_text()
    names = re.findall(r'X\(\w+, "([^"]+)"',
                       vocabulary.split("#define TF_LIMITS(X)")[1].split("\n\n")[0])
    page = (harness.ROOT / "docs/limits.md").read_text()
    assert len(names) > 10 and [name for name in names if f"| `{name}` |" not in page] == []
