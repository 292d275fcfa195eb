"""An image with teams, samples and metrics: its stored form, and damage to it."""
import gzip
import os
import pathlib
import random
import re
import signal

import otf2
from harness import Trace, build, run, tracefit

HERE = pathlib.Path(__file__).parent
GOLDEN = HERE / "golden.image.gz"


def update_golden():
    run(build(HERE / "regions.c", "-fopenmp"), "crash", 4, status=-signal.SIGSEGV, output="new",
        buffer_size="256K", sample_period="50us", metric_period="20ms", overhead="off")
    image = re.sub(rb"/(tmp|lib)[ -~]+", lambda path: b"/gone".ljust(len(path[0]), b"\0"),
                   pathlib.Path("new/rank-0.image").read_bytes())
    GOLDEN.write_bytes(gzip.compress(image, mtime=0))


def recover(name, data):
    os.mkdir(name)
    pathlib.Path(name, "a.image").write_bytes(data)
    return tracefit("recover", name, status=None)


def test_the_golden_image_still_reads():
    if os.environ.get("UPDATE_GOLDEN"):
        update_golden()
    assert recover("trace", gzip.decompress(GOLDEN.read_bytes())).returncode == 0
    trace = Trace()
    events = [event for events in trace.events.values() for event in events]
    assert [event.number_of_requested_threads for event in events
            if isinstance(event, otf2.events.ThreadFork)] == [3, 2]
    resident = [event.values[0] for event in events if isinstance(event, otf2.events.Metric)
                and event.metric.members[0].name == "resident_memory"]
    assert resident and all(1 << 20 < value < 1 << 26 for value in resident)
    [samples] = [each for each in trace.definitions.locations if each.name == "Samples of thread 0"]
    assert trace.calls(samples._ref)
    assert sum(entry["samples"] for entry in trace.summary["functions"]) > 0


def test_damage_never_ends_recovery_with_a_signal():
    whole, draw = gzip.decompress(GOLDEN.read_bytes()), random.Random(1)
    used = [place for place, byte in enumerate(whole) if byte and place > 4700]
    for case in range(40):
        data = bytearray(whole)
        for place in draw.sample(used, 30):
            data[place] = draw.choice([0, 1, 255, draw.randrange(256)])
        result = recover(str(case), data)
        assert result.returncode in (0, 1) and result.stderr.startswith("tracefit: "), case
