"""After a jump of any kind, the next call has its true caller."""
import harness
import pytest
from cases import HOOKS, build, counts, limits, thread, traced, tree

each_hook = pytest.mark.parametrize("hook", HOOKS)


@pytest.mark.parametrize("hook,flags", [(hook, ()) for hook in HOOKS] +
                         [("gcc", ("-D_FORTIFY_SOURCE=2",))])
def test_longjmp(hook, flags):
    trace = traced("jumps.c", hook, "longjmp", flags=flags)
    assert trace.tree() == tree("""
        case_longjmp
          outer
            inner
          large
            work
          outer
            inner
          compare
        """)
    _, skipped, _, following, *_ = trace.calls()
    assert following[1] - skipped[2] > 900000, "the sleep after the jump is no part of them"


def test_longjmp_from_an_inlined_function():
    assert traced("jumps.c", "instrument", "from_inlined").tree() == tree("""
        case_from_inlined
          inlined
          work
        """)


@each_hook
@pytest.mark.parametrize("place", ["above", "below"])
def test_a_handler_on_a_signal_stack(hook, place):
    assert traced("jumps.c", hook, "signal_stack", place).tree(thread(1)) == tree("""
        with_signal_stack
          interrupted
            handler
              work
              outer
                inner
              large
                work
            work
          interrupted
            handler
              work
              outer
                inner
          large
            work
        """)


@each_hook
def test_exit_from_a_thread(hook):
    trace = traced("jumps.c", hook, "exit_in_thread", status=4)
    assert trace.tree() == "case_exit_in_thread\n"
    assert trace.tree(thread(1)) == "leave\n  at_exit\n    work\n"


def test_the_main_thread_ends_first():
    trace = traced("jumps.c", "xray", "main_thread_ends_first")
    assert trace.tree(thread(1)) == "outlive_main\n  work\n"


def test_tail_calls_are_shown_under_their_caller():
    trace = traced("tails.c", "xray", "chain", flags=("-foptimize-sibling-calls",))
    assert trace.tree() == tree("""
        case_chain
          first
            middle
              last
                work
          to_libc
          work
        """)


def test_a_loop_of_tail_calls_is_counted_and_stays_shallow():
    trace = traced("tails.c", "xray", "loop", flags=("-foptimize-sibling-calls",),
                   buffer_size="256K")
    assert counts(trace) == {"case_loop": 1, "is_even": 1000001, "is_odd": 1000000, "work": 1}
    assert not trace.summary["limits"]


EXCEPTION = """
    case_exception
      rethrow
        guarded
          descend
            descend
          large
        large
      large
    """


def without_runtime(text):
    """g++ also instruments the functions that construct and destroy static objects."""
    return "".join(line for line in text.splitlines(True)
                   if not line.lstrip().startswith(("_GLOBAL__", "__static_init", "__cxx_global")))


@each_hook
def test_an_exception_that_is_rethrown(hook):
    assert without_runtime(traced("unwinding.cpp", hook, "exception").tree()) == tree(EXCEPTION)


@each_hook
def test_exceptions_through_many_frames(hook):
    trace = traced("unwinding.cpp", hook, "many_exceptions")
    assert counts(trace)["descend"] == 200 * 101 and "never" not in trace.functions
    assert {path for path, _, _ in trace.calls() if path[-1] == "work"} == {
        ("case_many_exceptions", "work")}


@pytest.mark.parametrize("opener_is_traced", [False, True])
def test_exceptions_when_the_runtime_comes_by_dlopen(opener_is_traced):
    trace = harness.record(build("opener.c", "clang", traced=opener_is_traced),
                           build("unwinding.cpp", "clang", "-shared", "-fPIC"), "case_exception")
    calls = [path[opener_is_traced:] for path, _, _ in trace.calls() if path[-1] == "large"]
    assert trace.result.stdout == "large\n" * 3
    if opener_is_traced:
        assert [path[-2] for path in calls] == ["guarded", "rethrow", "case_exception"]


def test_exceptions_with_a_static_runtime():
    flags = ("-static-libstdc++", "-static-libgcc")
    trace = traced("unwinding.cpp", "xray", "exception", flags=flags)
    assert without_runtime(trace.tree()) == tree(EXCEPTION)


@each_hook
@pytest.mark.parametrize("case", ["pthread_exit", "cancel"])
def test_a_thread_that_is_unwound_runs_its_destructors(hook, case):
    trace = traced("unwinding.cpp", hook, case)
    assert trace.result.stdout == "large\nlarge\n"
    assert trace.tree(thread(1)) == tree("""
        worker
          guarded
            descend
              descend
            large
        destroy_key
          large
        """)


@each_hook
def test_static_constructors_and_destructors(hook, monkeypatch):
    monkeypatch.setenv("WITH_STATICS", "1")
    assert without_runtime(traced("unwinding.cpp", hook, "statics").tree()).split() == [
        "first_of_all", "construct", "case_statics", "work", "destruct", "last_of_all"]


@each_hook
def test_fibers(hook):
    trace = traced("jumps.c", hook, "fibers")
    scheduling = "case_fibers\n  resume\n  resume\n"
    begins = "fiber\n  work\n  yield\n"
    ends = "fiber\n  yield\n  large\n    work\n"
    once = "case_fibers\n  resume\n"
    assert trace.tree() == once + scheduling.join([begins, begins, ends, ends]) + once
    assert counts(trace) == {"case_fibers": 1, "resume": 4, "fiber": 2, "yield": 2, "large": 2,
                             "work": 4}


@each_hook
def test_a_fiber_that_moves_to_another_thread(hook):
    trace = traced("jumps.c", hook, "moved_fiber")
    assert trace.tree(thread(1)) == tree("""
        resume_elsewhere
          resume
        fiber
          yield
          large
            work
        resume_elsewhere
          resume
        """)
    assert (counts(trace)["fiber"], counts(trace)["yield"]) == (1, 1)


@pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])
def test_many_deep_fibers_take_no_memory(hook):
    trace = traced("jumps.c", hook, "many_fibers", buffer_size="256K")
    assert counts(trace) == {"case_many_fibers": 1, "resume": 4000, "deep_fiber": 2000,
                             "yield": 2000, "dive": 202000, "work": 202000}
    assert list(limits(trace)) == ["split"]


@each_hook
def test_a_context_that_is_resumed_more_than_once(hook):
    assert traced("jumps.c", hook, "context_resumed_twice").tree() == tree("""
        case_context_resumed_twice
        start_over
          large
            work
        case_context_resumed_twice
          rewind_to
          rewind_to
          large
            work
        """)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_that_was_built_with_a_sanitizer(sanitizer):
    trace = traced("jumps.c", "gcc", "longjmp", flags=("-fsanitize=" + sanitizer,),
                   before=("setarch", "-R"))
    assert counts(trace)["inner"] == 2
