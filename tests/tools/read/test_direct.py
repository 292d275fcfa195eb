"""The tool's own decoder of events gives what OTF2's reader gives."""
import pathlib
import random
import shutil

import _otf2 as otf2
import pytest

from archives import OPENMP, OPERATION, UNDEFINED, WORLD, Archive
from harness import ROOT, build, mpirun, record, tracefit

HERE = pathlib.Path(__file__).parent


def only(reader):
    flags = {"direct": ["-DDIRECT"], "otf2": []}[reader]
    return {"LD_PRELOAD": build(HERE / "one_reader.c", "-shared", "-fPIC", *flags, traced=False)}


def contents(**settings):
    """A slice of everything has each field of each event, as it was decoded."""
    shutil.rmtree("copy", ignore_errors=True)
    result = tracefit("slice", "-o", "copy", "trace", status=None, **settings)
    assert result.returncode in (0, 1)
    return result.returncode, result.stdout, {
        path.name: path.read_bytes() for path in pathlib.Path().glob("copy/traces/*.evt")}


def every_record(steps):
    """With numbers of every width."""
    rng, archive = random.Random(steps), Archive(2)
    archive.metrics, archive.start = ["load"], 1 << 50

    def number(bits=64):
        return rng.choice([0, (1 << bits) - 1, rng.getrandbits(rng.randint(1, bits))])

    for rank, team in enumerate([archive.team(0), archive.team(1)]):
        for step in range(steps):
            rng.seed(step)
            other, tag, size, request = 1 - rank, number(32), number(), number()
            events = [
                ("Enter", f"f{step % 300}"), ("MpiSend", other, WORLD, tag, size),
                ("MpiIsend", other, WORLD, tag, size, request), ("MpiRequestTest", request),
                ("MpiIsendComplete", request), ("MpiRecv", other, WORLD, tag, size),
                ("MpiIrecvRequest", request), ("MpiIrecv", other, WORLD, tag, size, request),
                ("MpiIrecvRequest", request), ("MpiRequestCancelled", request),
                ("MpiCollectiveBegin",),
                ("MpiCollectiveEnd", OPERATION["allreduce"], WORLD, UNDEFINED, number(), number()),
                ("NonBlockingCollectiveRequest", request),
                ("NonBlockingCollectiveComplete", OPERATION["bcast"], WORLD, 1, size, 8, request),
                ("ThreadFork", OPENMP, number(32)), ("ThreadTeamBegin", team),
                ("ThreadAcquireLock", OPENMP, tag, step), ("ThreadReleaseLock", OPENMP, tag, step),
                ("ThreadTeamEnd", team), ("ThreadJoin", OPENMP), ("Metric", 0, number()),
                ("MeasurementOnOff", otf2.MEASUREMENT_ON), ("ParameterString", 0, 1),
                ("ParameterInt", 0, number() - (1 << 63)), ("Leave", f"f{step % 300}")]
            archive.add(rank, *((archive.start + 1000 * step + 7 * (i // 2), *event)
                                for i, event in enumerate(events)))
    return archive


def write(archive, **options):
    archive.write(edit=lambda definitions: definitions.append(
        ["Parameter", 0, 0, otf2.PARAMETER_TYPE_INT64]), **options)


@pytest.mark.parametrize("steps, drift", [(3, 0), (1200, 0), (50, 12345), (50, -500000)])
def test_every_record(steps, drift):
    archive = every_record(steps)
    middle = archive.start + 500 * steps
    write(archive, offsets={1: [(middle, -3), (middle + 10**6, drift - 3)]})
    status, text, files = contents(**only("direct"))
    # A slice has no tests and no cancelled requests.
    assert status == 0 and f"{44 * steps:,} of {50 * steps:,} events" in text
    assert (status, text, files) == contents(**only("otf2"))


def test_a_real_trace_with_its_attributes():
    heat = build(ROOT / "examples" / "heat.c", "-lm", compiler="mpicc.openmpi")
    record(*mpirun(2), heat, 64, 200)
    direct = contents(**only("direct"))
    assert direct[0] == 0 and direct == contents(**only("otf2"))
    assert "unreadable" in tracefit("check", "trace", status=1, **only("direct")).stdout


def test_otf2_takes_over_at_an_unknown_record():
    archive = Archive().call(0, "before", 1, 2).call(0, "around", 3, 7, (4, "BufferFlush", 5))
    archive.call(0, "after", 8, 10).write()
    command = "export", "--format=folded", "-o", "-", "trace"
    assert tracefit(*command).stdout.startswith("before 1\naround 4\nafter 2\n")
    tracefit(*command, status=1, **only("direct"))


def test_a_list_of_attributes_with_a_wrong_length():
    path = pathlib.Path(Archive().call(0, "f", 1, 2).write(), "traces", "0.evt")
    enter = b"\x0c\x00\x05"
    path.write_bytes(path.read_bytes().replace(enter, b"\x06\x20" + bytes(32) + enter))
    assert contents()[0] == contents(**only("otf2"))[0] == 1


def test_damage_is_judged_alike():
    write(every_record(2))
    path, rng = pathlib.Path("trace/traces/1.evt"), random.Random(0)
    whole = path.read_bytes()
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.choice([0, 9, 255, rng.randrange(256)])
        path.write_bytes(damaged)
        assert contents() == contents(**only("otf2"))
