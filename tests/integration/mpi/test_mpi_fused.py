"""A call and its messages share a record, and the archive does not show it."""
import collections
import pathlib
import random
import struct

import pytest
from harness import mpirun, record, run, tracefit
from jobs import arrows, each_its_own, program, sizes, traced, within_calls
from steps import recovered

FUSED = 13


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def message_stream(image):
    """(kind, offset) of each record in row 0."""
    tables_size, _, bin_size, _, bins_used = struct.unpack_from("<5I", image, 40)
    for start in range(tables_size, tables_size + bins_used * bin_size, bin_size):
        at = start + 20
        while struct.unpack_from("<H", image, start + 6)[0] < 64 and image[at]:
            yield image[at] >> 3, at
            _, at = varint(image, at + 1)
            _, at = varint(image, at)
            count, at = varint(image, at)
            for _ in range(count):
                _, at = varint(image, at)
            assert at < start + bin_size


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    directory = tmp_path_factory.mktemp("fused")
    run(*mpirun(1), *traced(program("exchanges"), "each_way", 300), output=directory / "trace",
        persist=directory / "images", buffer_size="512K", status=7)
    [path] = (directory / "images").rglob("*.image")
    return path.read_bytes(), recovered(directory / "images")


def test_each_call_has_one_record_in_the_stream(images):
    image, trace = images
    assert collections.Counter(kind for kind, _ in message_stream(image)) == {FUSED: 5 * 300}
    assert sizes(trace) == [1, 2, 3] * 300
    assert [(call.region.name, type(event).__name__)
            for _, call, event in within_calls(trace)] == 300 * [
        ("MPI_Sendrecv", "MpiSend"), ("MPI_Sendrecv", "MpiRecv"), ("MPI_Send", "MpiSend"),
        ("MPI_Recv", "MpiRecv"), ("MPI_Isend", "MpiIsend"), ("MPI_Isend", "MpiIsendComplete"),
        ("MPI_Recv", "MpiRecv")]


def test_damaged_ones_do_not_end_recovery(images):
    draw = random.Random(5)
    places = [at for _, at in message_stream(images[0])]
    for attempt in range(10):
        image = bytearray(images[0])
        for at in draw.sample(places, 100):
            image[at + draw.randrange(1, 16)] = draw.choice([0, 1, 127, 255, draw.randrange(256)])
        path = pathlib.Path(f"trace-{attempt}", "rank-0.image")
        path.parent.mkdir()
        path.write_bytes(image)
        assert tracefit("recover", path.parent, status=None).returncode >= 0


@pytest.mark.parametrize("case", ["ring", "ring_with_threads"])
def test_ends_in_different_bands_and_with_different_fates(case):
    command = traced(program("exchanges"), case, 30000)
    trace = record(*each_its_own(*[["env", f"TRACEFIT_BUFFER_SIZE={size}", *command]
                                   for size in ("256K", "600K", "400K")]))
    found = collections.Counter(arrow[:2] for arrow in arrows(trace))
    assert found.keys() == {(0, 2), (1, 0), (2, 1)} and 100 < min(found.values()) < 15000
    for rank, call, event in within_calls(trace):
        attributes = {key.name: value for key, value in call.attributes.items()}
        sender = (rank + 1) % 3
        assert attributes == {"peer": sender, "tag": 100 + (2 - sender) // 2,
                              "bytes": event.msg_length // 3 * 3 + sender}


@pytest.mark.parametrize("setting", [{}, {"call_sites": "yes"}])
def test_a_kept_message_keeps_its_callers(setting):
    trace = record(*mpirun(1), program("exchanges", traced=True), "callers", 50000,
                   buffer_size="256K", **setting)
    assert 100 < len(arrows(trace)) < 25000 and trace.summary["resolution_ns"] > 0
    callers = {path[-2:] for path, _, _ in trace.calls() if path[-1] in ("MPI_Send", "MPI_Recv")}
    assert callers == {("by_tail_call", "MPI_Send"), ("by_call", "MPI_Recv")}
    assert all(len(call.attributes) == 3 + len(setting) for _, call, _ in within_calls(trace))
