"""The cost that is stated for made-up images, where the right figure is exact."""
import pytest

import images as im
from harness import Trace, tracefit
from images import Image, u32, u64

SECOND = 10**9
MS = 10**6
CALL_NS = 50
INSTRUMENT_HOOK = 1 << 1

Cost = im.struct(set_up_ns=u64, timed_ns=u64, cut_calls=u64, idle_polls=u64, cpu_ns=u64,
                 stop_cpu_ns=u64, watched_ns=u64, counted_ns=u64, measured_ns=u64, cpus=u32,
                 has_muted=u32)


def save(hooks_ns, class_=im.FUNCTION, waited_ns=0, upkeep_ns=0, header=(), throttled=(),
         **cost):
    """A run of 10 s, with a thread for each of `hooks_ns`: what its counts come to."""
    image = Image(10 * SECOND // im.TICK_NS, **dict(header))
    image.region("f", class_)
    for index, ns in enumerate(hooks_ns):
        thread = image.thread() if index else image.main
        thread.call("f", 1, 2, keep=False)
        next(iter(thread.paths.values())).calls = ns // CALL_NS
    table = image.entry(im.Throttle, call_ps=1000 * CALL_NS, muted_ps=5000, waited_ns=waited_ns,
                        upkeep_ns=upkeep_ns)
    image.header.sections[4] = table.ref
    if throttled:
        table.entries = image.entry(im.Throttled, region=image.region("f").ref,
                                    **dict(throttled)).ref
    if cost:
        image.header.sections[15] = image.entry(Cost, **{"cpus": 8, **cost}).ref
    image.save()


def recovered():
    closing = tracefit("recover", "trace").stderr
    return Trace().summary["overhead"], closing


@pytest.mark.parametrize("image, lost, length", [
    pytest.param(dict(hooks_ns=[SECOND, SECOND // 2], upkeep_ns=SECOND), 2, 10, id="released"),
    pytest.param(dict(hooks_ns=[SECOND], waited_ns=5 * SECOND, cpu_ns=5 * SECOND), 1, 5,
                 id="shared core"),
    pytest.param(dict(hooks_ns=[SECOND] * 4, cpu_ns=40 * SECOND), 1, 10, id="parallel threads"),
    pytest.param(dict(hooks_ns=[SECOND] * 4, cpu_ns=15 * SECOND), 1, 10, id="a parallel phase"),
    pytest.param(dict(hooks_ns=[SECOND] * 4, cpu_ns=10 * SECOND, waited_ns=7 * SECOND, cpus=1),
                 4, 10, id="threads on one core"),
    pytest.param(dict(hooks_ns=[0, 0], timed_ns=2 * SECOND, cpu_ns=20 * SECOND), 1, 10,
                 id="samples"),
    pytest.param(dict(hooks_ns=[SECOND], cut_calls=2 * SECOND // CALL_NS), 3, 10, id="fibers"),
    pytest.param(dict(hooks_ns=[2 * SECOND], watched_ns=5 * SECOND, counted_ns=SECOND,
                      measured_ns=3 * SECOND // 2), 3, 10, id="half watched"),
    pytest.param(dict(hooks_ns=[SECOND], watched_ns=SECOND, counted_ns=SECOND // 2,
                      measured_ns=SECOND // 4), 0.5, 10, id="a costly phase watched"),
    pytest.param(dict(hooks_ns=[SECOND], throttled={"missed_calls": SECOND // 5}), 2, 10,
                 id="muted"),
    pytest.param(dict(hooks_ns=[SECOND], throttled={"missed_calls": 10**15, "unpatched": 1}), 2, 10,
                 id="a wild estimate of calls"),
    pytest.param(dict(hooks_ns=[0], watched_ns=8 * SECOND, measured_ns=4 * SECOND), 5, 10,
                 id="nothing counted"),
    pytest.param(dict(hooks_ns=[SECOND], class_=im.MPI_P2P, idle_polls=SECOND // CALL_NS,
                      upkeep_ns=SECOND), 1, 10, id="waiting in polls"),
])
def test_the_share_is_of_the_time_that_the_program_would_have_taken(image, lost, length):
    save(**image)
    overhead, closing = recovered()
    assert overhead["estimated"] == pytest.approx(lost / (length - lost), rel=1e-3)
    assert overhead["measured"] == ("watched_ns" in image) and not overhead["lower_bound"]
    stated = f"tracing cost about {100 * overhead['estimated']:.1f} %\n"
    assert stated in closing and stated in tracefit("report", "trace").stdout


def test_start_up_is_given_as_a_time():
    save([508 * CALL_NS], set_up_ns=500 * MS)
    overhead, closing = recovered()
    assert overhead["fixed_ns"] == 500 * MS and overhead["running"] < 1e-5
    assert overhead["estimated"] == pytest.approx(0.5 / 9.5, rel=1e-3)
    assert "tracing cost" not in closing
    assert ("tracing cost about 0.0 % while the program ran, and 500 ms to start and to write the "
            "trace\n") in tracefit("report", "trace").stdout


@pytest.mark.parametrize("sign", [{"has_muted": 1}, {"header": {"hooks": INSTRUMENT_HOOK}}])
def test_the_costliest_rank_counts_and_any_makes_it_a_lower_bound(sign):
    save([2 * SECOND], header={"rank": 0, "ranks": 2})
    save([SECOND], **{**sign, "header": {"rank": 1, "ranks": 2, **sign.get("header", {})}})
    overhead, closing = recovered()
    assert overhead["lower_bound"] and overhead["estimated"] == pytest.approx(0.25, rel=1e-3)
    for text in closing, tracefit("report", "trace").stdout:
        assert "tracing cost at least 25.0 %" in text and "'tracefit cc' removes that cost" in text
