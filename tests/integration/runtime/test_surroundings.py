"""What the whole process shares stays as the program expects it."""
import datetime
import pathlib
import re
import signal
import time

import harness
import pytest
from cases import build, counts, recover, same_as_untraced, traced

SOURCE, FLAGS = "surroundings.c", ("-lm",)
FEW_DESCRIPTORS = ("prlimit", "--nofile=100")


@pytest.fixture(params=["uncounted", "counted"])
def monitor(request):
    """The settings for a monitor thread that the program's libc does not count, and does."""
    pathlib.Path("empty.ini").touch()
    return {"config": "empty.ini"} if request.param == "counted" else {}


def run(*arguments, **options):
    return traced(SOURCE, "xray", *arguments, flags=FLAGS, **options)


def test_watching_a_thread_takes_no_descriptor_from_it():
    run("redirects_in_thread", overhead="2%")


@pytest.mark.parametrize("overhead", ["off", "2%"])
def test_a_counted_monitor_thread_takes_no_descriptor_from_the_first_thread(overhead):
    """The first samples for the stated cost, and the second for the estimates."""
    pathlib.Path("empty.ini").touch()
    run("redirects", config="empty.ini", overhead=overhead)


def test_the_monitor_thread_holds_no_file_of_the_programs():
    run("closes_pipe")


def test_a_program_that_closes_all_descriptors(monitor):
    assert counts(run("closes_all", metric_period="1ms", **monitor))["work"] == 1


def test_a_program_that_ends_with_no_descriptor_free():
    assert counts(run("runs_out_of_descriptors", before=FEW_DESCRIPTORS))["work"] > 80


def test_a_program_that_dies_with_no_descriptor_free():
    result = same_as_untraced(SOURCE, "xray", "runs_out_of_descriptors", "abort", flags=FLAGS,
                              before=FEW_DESCRIPTORS, status=-signal.SIGABRT)
    assert counts(recover(result))["work"] > 80


@pytest.mark.parametrize("case", ["changes_ids", "unshares"])
def test_the_monitor_thread_makes_way_and_goes_on(case, monitor):
    assert run(case, overhead="2%", **monitor).functions["work"]["throttled"]


def test_the_program_stays_single_threaded():
    assert run("is_single_threaded").result.stdout == "1\n"


def test_the_monitor_thread_has_room_beside_large_thread_local_variables(monitor):
    trace = traced(SOURCE, "xray", "computes", flags=(*FLAGS, "-DTHREAD_STORAGE=20000000"),
                   overhead="2%", **monitor)
    assert trace.functions["work"]["throttled"]


@pytest.mark.parametrize("date", ["2020-01-01 00:00:00", "+1y x1000"], ids=["frozen", "racing"])
def test_a_faked_clock_is_not_ours(date, monitor):
    began = time.monotonic_ns()
    trace = run("computes", before=["faketime", "-f", date], overhead="2%", **monitor)
    assert trace.functions["work"]["throttled"]
    assert 0 < trace.functions["case_computes"]["inclusive_ns"] < time.monotonic_ns() - began


def test_daemon_leaves_an_image_and_says_what_is_missing():
    result = same_as_untraced(SOURCE, "xray", "becomes_daemon", flags=FLAGS)
    assert "not traced" in result.stderr
    assert recover(result).tree() == "case_becomes_daemon\n  work\n"


def test_naming_the_output_does_not_settle_the_time_zone():
    def now():
        return datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%d")
    program, before = build(SOURCE, "xray", *FLAGS), now()
    assert harness.run(program, "sets_time_zone").stdout == "7\n"
    (output,) = pathlib.Path().iterdir()
    assert before <= output.name.split("-")[2] <= now()


def test_the_monitor_thread_does_not_outlive_the_programs_threads(monitor):
    assert counts(run("main_ends_first", **monitor))["work"] == 1


def test_samples_have_their_callers_when_the_first_thread_has_ended():
    names = run("main_ends_first", sample_period="1ms").functions
    assert "outlive_main" in names and "(code of no file)" not in names


def test_a_pointer_that_began_as_a_function_of_libc_keeps_what_it_was_assigned():
    result = harness.run(build(SOURCE, "xray", *FLAGS, traced=False), "assigns_a_pointer",
                         build("plugin.c", "xray", "-shared", "-fPIC"))
    assert "tracefit: " in result.stderr


@pytest.mark.parametrize("settings", [{}, {"sample_period": "1ms", "persist": "kept"}])
def test_a_late_start_leaves_the_environment_alone(settings):
    harness.run(build(SOURCE, "xray", *FLAGS, traced=False), "keeps_its_environment",
                build("plugin.c", "xray", "-shared", "-fPIC"), output="trace", **settings)
    assert counts(harness.Trace())["plugin_raise"] == 1


def test_hwloc_looks_for_plugins_only_where_the_user_says():
    def searched(**settings):
        result = harness.run(build(SOURCE, "xray", *FLAGS), "is_single_threaded",
                             HWLOC_PLUGINS_VERBOSE=1, **settings)
        return re.findall(r"Starting plugin dlforeach in ?(.*)", result.stderr)
    assert searched() == [""]
    assert searched(HWLOC_PLUGINS_PATH="plugins") == ["plugins"]


def test_threads_that_record_nothing_take_no_limited_address_space():
    trace = run("starts_many_small_threads", before=("prlimit", f"--as={400 << 20}"))
    assert counts(trace) == {"case_starts_many_small_threads": 1}


def test_sampling_does_not_move_to_a_signal_that_the_program_waits_for():
    (warning,) = run("waits_for_a_resize", sample_period="1ms").summary["warnings"]
    assert "sampling stopped early" in warning
