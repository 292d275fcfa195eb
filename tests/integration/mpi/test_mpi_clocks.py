"""Ranks whose clocks differ, as those of several hosts do."""
from harness import build, interposing, record
from jobs import HERE, arrows, each_its_own, has_everything, program, traced


def test_clocks_that_are_apart_and_drift():
    """The last rank is compared with the second, which drifts much even between their turns."""
    shim = build(HERE / "skewed_clock.c", "-shared", "-fPIC", traced=False)
    settings = [f"{name}={value}" for name, value in interposing("clock_gettime", "open64").items()]
    command = traced(program("messages"), "shuffled", 500)
    ranks = [["env", f"LD_PRELOAD={shim}", f"SKEW={skew}", *settings, *command]
             for skew in (3, 300, 20, 20, 0)]
    trace = record(*each_its_own(*ranks), clock="monotonic")
    error = trace.summary["clock_error_ns"]
    assert error > 0 and has_everything(trace)
    assert all(arrow.received + error >= arrow.sent for arrow in arrows(trace))
