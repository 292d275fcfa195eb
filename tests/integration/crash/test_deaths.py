"""A process that dies leaves an image, and dies as it would have."""
import os
import pathlib
import resource
import shutil
import signal
import subprocess

import harness
import pytest
from cases import CASES, build, counts, recover, same_as_untraced, thread, traced, tree

resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))

FATAL = ["SEGV", "BUS", "FPE", "ILL", "ABRT", "TERM", "INT", "XCPU", "HUP", "USR2", "PIPE"]
SMALL_STACK = ("prlimit", "--stack=2000000")


def run(*arguments, **settings):
    return harness.run(build("deaths.c", "xray"), *arguments,
                       **{"output": "trace", "buffer_size": "4M", "overhead": "off", **settings})


@pytest.mark.parametrize("hook,name", [("xray", name) for name in FATAL] + [("gcc", "SEGV")])
def test_a_fatal_signal_leaves_the_stack_in_the_trace(hook, name):
    number = int(signal.Signals["SIG" + name])
    result = same_as_untraced("deaths.c", hook, "plain", number, status=-number)
    assert "SIG" + name in result.stderr
    trace = recover(result)
    assert (trace.summary["complete"], trace.summary["signal"]) == (False, number)
    assert trace.tree() == tree("""
        case_plain
          work
          strike
        """)


@pytest.mark.parametrize("name", ["SEGV", "BUS", "FPE", "ILL", "ABRT", "TERM"])
def test_the_fatal_signal_has_its_own_siginfo_and_registers(name):
    number = int(signal.Signals["SIG" + name])
    watch = build("watch.c", "gcc", traced=False)
    result = same_as_untraced("deaths.c", "xray", "plain", number, before=[watch])
    assert f"signal {number}," in result.stdout and "in place 1" in result.stdout


def test_a_signal_that_only_sigsuspend_lets_in_is_fatal():
    recover(same_as_untraced("deaths.c", "xray", "in_sigsuspend", status=-signal.SIGTERM))


@pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])
@pytest.mark.parametrize("case,status,index", [
    ("overflow", -signal.SIGSEGV, 0), ("overflow_in_thread", -signal.SIGSEGV, 1),
    ("overflow_with_handler", -signal.SIGSEGV, 0), ("overflow_with_own_stack", 7, 1)])
def test_stack_overflow(hook, case, status, index):
    trace = recover(same_as_untraced("deaths.c", hook, case, status=status, before=SMALL_STACK))
    deepest = trace.calls(thread(index))[-1][0]
    assert deepest.count("descend") > 200 and "overflow" in deepest


@pytest.mark.parametrize("case,status", [
    ("raises_again", -signal.SIGSEGV), ("one_shot", -signal.SIGSEGV),
    ("handler_exits_at_once", 7), ("abort_handler_returns", -signal.SIGABRT),
    ("resets_unseen", -signal.SIGSEGV)])
def test_a_handler_that_ends_the_process(case, status):
    result = same_as_untraced("deaths.c", "xray", case, status=status)
    assert result.stdout
    assert recover(result).tree() == f"case_{case}\n  work\n  strike\n"


def test_a_stack_overflow_before_a_threads_first_event():
    result = same_as_untraced("deaths.c", "gcc", "overflow_before_any_event", before=SMALL_STACK,
                              status=-signal.SIGSEGV)
    assert counts(recover(result))["work"] == 1


def test_a_stack_overflow_on_a_worker_of_libgomp():
    program = harness.build(CASES / "private_array.f90", "-fopenmp", compiler="gfortran")
    result = harness.run(program, output="trace", OMP_STACKSIZE="256K", status=-signal.SIGSEGV)
    assert recover(result).calls()


def test_a_handler_that_aborts_on_a_small_signal_stack():
    result = same_as_untraced("deaths.c", "xray", "aborts_on_a_small_stack", flags=["-Wl,-z,now"],
                              status=-signal.SIGABRT)
    assert result.stdout == "stack overflow\n" and counts(recover(result))["work"] == 1


def test_the_backtrace_handler_of_gfortran():
    result = harness.run(harness.build(CASES / "crash.f90", "-fno-inline", compiler="gfortran"),
                         output="trace", buffer_size="4M", status=-signal.SIGSEGV)
    assert "Backtrace for this error" in result.stderr
    assert len(recover(result).calls()[-1][0]) == 2


@pytest.mark.parametrize("case,status", [("handler_crashes", -signal.SIGSEGV),
                                         ("killed_after_warning", -signal.SIGKILL)])
def test_the_image_is_saved_before_the_handler_runs(case, status):
    same_as_untraced("deaths.c", "xray", case, status=status)
    harness.tracefit("recover", "trace")
    assert harness.Trace().tree() == f"case_{case}\n  work\n  strike\n"


@pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])
def test_a_handler_that_checkpoints_gets_a_normal_trace(hook):
    assert traced("deaths.c", hook, "checkpoints").tree() == tree("""
        case_checkpoints
          work
          strike
            save_state
              checkpoint
        """)
    assert not list(pathlib.Path("trace").glob(".*"))


@pytest.mark.parametrize("case,status", [
    ("handler_exits", 3), ("exit_on_signal_stack", 3), ("ignores", 0), ("reads_back", 0),
    ("fails_to_exec", 0), ("faults_on_purpose", 0)])
def test_a_program_that_deals_with_it_gets_a_normal_trace(case, status):
    assert counts(traced("deaths.c", "xray", case, status=status))["case_" + case] == 1


def test_a_signal_that_was_ignored_from_the_start_stays_so():
    trace = traced("deaths.c", "xray", "plain", int(signal.SIGHUP), before=["nohup"])
    assert trace.result.stdout == "survived\n"


def test_a_signal_that_system_ignored_for_a_while_is_fatal_again():
    recover(same_as_untraced("deaths.c", "xray", "looks_during_system", status=-signal.SIGINT))


@pytest.mark.parametrize("case", ["exits_at_once", "exits_quickly", "execs", "exits_by_system_call",
                                  "ends_its_thread_by_system_call"])
def test_an_end_without_exit_handlers_leaves_an_image(case):
    result = same_as_untraced("deaths.c", "xray", case, status=7)
    assert recover(result).tree() == f"case_{case}\n  work\n"


def test_our_thread_does_not_keep_a_program_alive_that_ended_its_own():
    same_as_untraced("deaths.c", "xray", "ends_its_thread_past_libc", status=7)
    harness.tracefit("recover", "trace")
    assert counts(harness.Trace())["work"] == 1


def test_threads_that_crash_together_leave_one_image():
    result = same_as_untraced("deaths.c", "xray", "all_threads_crash", status=-signal.SIGSEGV)
    assert counts(recover(result))["crash_together"] == 4


@pytest.mark.parametrize("case,status,output", [
    ("signal_in_flush", -signal.SIGTERM, "buffered\n"), ("exit_in_flush", 3, ""),
    ("crash_in_flush", 5, "")])
def test_an_interrupted_flush_leaves_the_image(case, status, output):
    result = run(case, status=status, **harness.interposing("mkdir"))
    assert result.stdout == output
    assert not pathlib.Path("trace/summary.json").exists()
    trace = recover(result)
    assert trace.summary["complete"] and trace.tree() == f"case_{case}\n"


@pytest.mark.parametrize("number", [0, int(signal.SIGSEGV), int(signal.SIGABRT)])
def test_a_thread_that_crashes_or_exits_in_the_flush_changes_nothing(number):
    assert traced("deaths.c", "xray", "thread_in_flush", number, status=5,
                  **harness.interposing("mkdir")).tree()
    assert pathlib.Path("in_flush").exists()


def test_timers_that_fire_in_the_flush_change_nothing():
    assert traced("deaths.c", "xray", "timers_in_flush", **harness.interposing("mkdir")).tree()
    assert pathlib.Path("in_flush").exists()


def test_exit_from_a_handler_that_interrupted_malloc_does_not_hang():
    result = same_as_untraced("deaths.c", "xray", "exit_inside_malloc", status=3)
    assert recover(result).tree() == "case_exit_inside_malloc\n"


@pytest.mark.parametrize("number", [0, int(signal.SIGTERM)])
def test_nothing_is_printed_into_a_file_that_took_the_place_of_stderr(number):
    run("reuses_stderr", number, status=-number)
    assert pathlib.Path("results").read_text() == "42\n"
    harness.tracefit("recover", "trace")
    assert counts(harness.Trace())["case_reuses_stderr"] == 1


@pytest.mark.parametrize("case,status", [("handler_exits", 3), ("exits_at_once", 7)])
def test_stderr_is_a_pipe_that_nobody_reads(case, status):
    reader, writer = os.pipe()
    os.close(reader)
    child = subprocess.run([build("deaths.c", "xray"), case], stderr=writer, timeout=60,
                           env=harness.environment(output="trace"))
    os.close(writer)
    assert child.returncode == status


@pytest.mark.parametrize("name", ["it's a $name", "line\nbreak\\'é"])
def test_the_command_survives_the_shell(name):
    result = run("exits_at_once", output=name, status=7)
    (line,) = result.stderr.splitlines()
    harness.run("bash", "-c", line.split("run: ")[1],
                PATH=f"{harness.TRACEFIT.parent}:{os.environ['PATH']}")
    assert counts(harness.Trace(name))["work"] == 1


def test_a_directory_that_vanished_is_made_again():
    os.makedirs("deep/down")
    run("after_command", "rm -r deep", output="deep/down/trace", status=5)
    assert counts(harness.Trace("deep/down/trace"))["work"] == 100000


def test_the_image_goes_elsewhere_if_the_directory_cannot_be_made():
    os.mkdir("deep")
    result = run("after_command", "rmdir deep; touch deep", output="deep/trace", status=5)
    assert "Not a directory" in result.stderr
    trace = recover(result)
    assert trace.directory.parent == pathlib.Path.cwd() and counts(trace)["work"] == 100000


def test_a_file_size_limit_that_the_trace_exceeds():
    result = harness.run("prlimit", "--fsize=1800000", build("deaths.c", "xray"), "after_command",
                         "true", output="trace", buffer_size="4M", overhead="off", status=5)
    assert not pathlib.Path("trace/traces.otf2").exists()
    assert recover(result).functions["work"]["kept"] == 100000


def test_a_file_size_limit_that_the_image_exceeds_leaves_the_profile():
    result = harness.run("prlimit", "--fsize=500000", build("deaths.c", "xray"), "after_command",
                         "true", output="trace", buffer_size="4M", overhead="off", status=5)
    assert "file size limit exceeded" in result.stderr
    assert counts(recover(result))["work"] == 100000


def test_a_flush_library_that_cannot_be_loaded():
    os.mkdir("lonely")
    shutil.copy(harness.BUILD / "lib" / "libtracefit.so.0", "lonely")
    result = run("after_command", "true", status=5, LD_LIBRARY_PATH=os.path.abspath("lonely"))
    assert "libtracefit-flush" in result.stderr
    assert counts(recover(result))["work"] == 100000


OPEN = "plugin = ctypes.CDLL(sys.argv[1])"
HANDLE = "signal.signal(signal.SIGTERM, lambda *_: print('handler'))"


def python_with_plugin(*lines, status):
    script = "\n".join(["import ctypes, faulthandler, signal, sys", *lines])
    return harness.run("/usr/bin/python3", "-c", script,
                       build("plugin.c", "xray", "-shared", "-fPIC"), status=status,
                       output="trace", buffer_size="4M")


@pytest.mark.parametrize("lines,number", [
    ([OPEN], signal.SIGTERM), (["faulthandler.enable()", OPEN], signal.SIGSEGV),
    ([OPEN, "faulthandler.enable()"], signal.SIGSEGV)])
def test_death_when_the_library_came_by_dlopen(lines, number):
    result = python_with_plugin(*lines, f"plugin.plugin_raise({int(number)})", status=-number)
    assert ("Fatal Python error" in result.stderr) == (len(lines) > 1)
    assert recover(result).tree() == "plugin_raise\n"


@pytest.mark.parametrize("lines", [[HANDLE, OPEN], [OPEN, HANDLE]])
def test_handlers_work_when_the_library_came_by_dlopen(lines):
    result = python_with_plugin(*lines, "plugin.plugin_raise(15)", "print('on')", status=0)
    assert result.stdout == "handler\non\n"
    assert harness.Trace().tree() == "plugin_raise\n" and not list(pathlib.Path().glob("*/*.image"))


@pytest.mark.parametrize("number", [0, int(signal.SIGTERM)])
def test_when_only_a_library_of_the_program_is_traced(number):
    host = build("host.c", "xray", build("plugin.c", "xray", "-shared", "-fPIC"), traced=False)
    result = harness.run(host, number, output="trace", buffer_size="4M", status=-number)
    assert (recover(result) if number else harness.Trace()).tree() == "plugin_raise\n"


def test_a_program_with_a_traced_library_finds_the_default_actions():
    library = build("plugin.c", "xray", "-shared", "-fPIC")
    host = build("deaths.c", "xray", "-Wl,-z,now,--no-as-needed", library, traced=False)
    assert harness.run(host, "aborts_on_a_small_stack", status=-signal.SIGABRT).stdout


@pytest.mark.parametrize("hook", ["xray", "gcc", "instrument"])
@pytest.mark.parametrize("when", ["early", "late"])
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_the_workers_of_a_python_pool_are_traced_or_spoken_of(method, when, hook):
    result = harness.run("/usr/bin/python3", CASES / "pool.py", method, when,
                         build("plugin.c", hook, "-shared", "-fPIC"), output="trace",
                         buffer_size="1M")
    outputs = list(pathlib.Path().glob("trace*"))
    if (method, when) == ("fork", "early"):
        assert not outputs and "children of fork" in result.stderr and "spawn" in result.stderr
        return
    for output in outputs:
        if not (output / "summary.json").exists():
            assert f"tracefit recover {output.absolute()}\n" in result.stderr
            harness.tracefit("recover", output)
    assert sum(counts(harness.Trace(output))["plugin_raise"] for output in outputs) == 8


def test_a_preloaded_tracefit_lets_the_thread_sanitizer_set_a_handler():
    pathlib.Path("handler.c").write_text("""#include <signal.h>
        static volatile int got;
        static void note(int number) { got = number; }
        int main(void) {
            return signal(SIGTERM, note) != SIG_DFL || raise(SIGTERM) || got != SIGTERM ||
                   signal(SIGTERM, SIG_DFL) != note; }""")
    program = harness.build(pathlib.Path("handler.c").resolve(), "-fsanitize=thread",
                            compiler="gcc", traced=False)
    harness.run("setarch", "-R", harness.TRACEFIT, "run", "--", program, output="trace")


def test_a_program_that_was_built_with_the_address_sanitizer():
    program = build("deaths.c", "gcc", "-fsanitize=address")
    before = ["setarch", "-R"]
    assert counts(harness.record(*before, program, "checkpoints"))["checkpoint"] == 1
    result = harness.run(*before, program, "plain", int(signal.SIGSEGV), output="died", status=1)
    assert "AddressSanitizer: SEGV" in result.stderr
    harness.tracefit("recover", "died")
    assert harness.Trace("died").calls()[-1][0] == ("case_plain", "strike")
