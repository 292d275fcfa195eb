"""The hooks of -finstrument-functions: before relocation, and beside those of the program."""
import harness
import pytest
from cases import CASES, build, counts, traced

LIBRARY = ("-shared", "-fPIC")
BY_HAND = "-finstrument-functions"
WORKED = {"case_works": 1, "work": 5}
REPORT = "6 entered, 6 left\n"


@pytest.mark.parametrize("hook", ["gcc", "instrument", "xray", "clang"])
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
@pytest.mark.parametrize("place", ["program", "library"])
def test_ifunc_resolvers(hook, binding, place):
    source = "resolvers.c"
    part = CASES / source if place == "program" else build(source, hook, *LIBRARY, binding)
    trace = harness.record(build("hooked.c", hook, "-DRESOLVERS", binding, part), "works")
    assert trace.result.stdout == "42\n"
    assert (counts(trace)["sixfold"], counts(trace)["by_adding"]) == (1, 2)


def test_a_resolver_that_was_instrumented_by_hand():
    program = build("hooked.c", "gcc", "-DRESOLVERS", BY_HAND, "-DNO_POINTERS",
                    CASES / "resolvers.c", traced=False)
    trace = harness.record(harness.TRACEFIT, "run", "--", program, "works")
    assert trace.result.stdout == "42\n" and counts(trace)["sixfold"] == 1


def test_a_resolver_that_asks_the_kernel():
    library = build("resolvers.c", "gcc", *LIBRARY, "-fno-plt", "-DASKS_KERNEL", "-DNO_POINTERS",
                    traced=False)
    program = build("hooked.c", "gcc", "-DRESOLVERS", BY_HAND, library, traced=False)
    trace = harness.record(harness.TRACEFIT, "run", "--", program, "works")
    assert trace.result.stdout == "42\n"


def own_hooks():
    return build("own_hooks.c", "gcc", *LIBRARY, traced=False)


@pytest.mark.parametrize("hook", ["gcc", "xray"])
def test_the_programs_own_hooks_in_a_library_work_too(hook):
    trace = traced("hooked.c", hook, "works", flags=(BY_HAND, "-Wl,--no-as-needed", own_hooks()))
    assert trace.result.stdout == REPORT and counts(trace) == WORKED
    assert not [warning for warning in trace.summary["warnings"] if "hooks of its own" in warning]


def test_both_work_after_a_jump_out_of_theirs():
    trace = traced("hooked.c", "gcc", "jumps_out_of_a_hook",
                   flags=(BY_HAND, "-Wl,--no-as-needed", own_hooks()))
    assert trace.result.stdout == "8 entered, 7 left\n"
    assert counts(trace) == {"case_jumps_out_of_a_hook": 1, **WORKED}


def test_they_work_under_run():
    program = build("hooked.c", "gcc", BY_HAND, own_hooks(), traced=False)
    trace = harness.record(harness.TRACEFIT, "run", "--", program, "works")
    assert trace.result.stdout == REPORT and counts(trace) == WORKED


def test_they_work_in_a_file_of_the_program():
    trace = harness.record(build("hooked.c", "instrument", CASES / "own_hooks.c"), "works")
    assert trace.result.stdout == REPORT and counts(trace) == WORKED


@pytest.mark.parametrize("hook, words", [
    ("gcc", ["libprofiler.a"]), ("gcc", ["-L.", "-lprofiler"]), ("xray", ["libprofiler.a"])])
def test_they_work_in_a_static_archive(hook, words):
    harness.run("gcc", "-c", CASES / "own_hooks.c")
    harness.run("ar", "rc", "libprofiler.a", "own_hooks.o")
    trace = harness.record(build("hooked.c", hook, BY_HAND, *words), "works")
    assert trace.result.stdout == REPORT and counts(trace) == WORKED


def test_functions_in_the_same_file_as_they_are_not_missed_silently():
    program = build("hooked.c", "instrument", "-include", CASES / "own_hooks.c", "-D_GNU_SOURCE")
    result = harness.run(program, "works")
    (message,) = result.stderr.splitlines()
    assert result.stdout == REPORT
    assert "hooks of its own" in message and "their source file" in message
