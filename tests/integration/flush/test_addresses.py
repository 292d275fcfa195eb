"""The table of sampled addresses, from images to the profile."""
import json
import pathlib
from ctypes import c_uint8 as u8, c_uint32 as u32, c_uint64 as u64

from harness import tracefit
from images import SAMPLE, TICK_NS, Image, struct

Module = struct(next=u32, path=u32, bias=u64, low=u64, high=u64, build_id=u8 * 20, flags=u8 * 4)
START = 0x1000


def save(rank, ranks, entries, count=None, library="/lib/libsolver.so"):
    """`entries` are (offset, samples, ticks). Each rank has its library at another address."""
    image = Image(100, rank=rank, ranks=ranks, tables=1 << 19)
    bias = (rank + 1) << 32
    module = image.entry(Module, path=image.text(library), bias=bias)
    region = image.region("solve", SAMPLE, module=module.ref, address=bias + START)
    image.region("solve", module=module.ref)
    words = [word for offset, samples, ticks in entries
             for word in (offset + 2**21 << 42 | region.id << 21 | region.id, samples, ticks)]
    table = image.entry(struct(count=u64, words=u64 * len(words)), count=count or len(entries))
    table.words[:] = words
    image.header.sections[8] = table.ref
    image.main.call("solve", 10, 20 + rank)
    image.save()


def recovered(field="addresses"):
    tracefit("recover", "trace", status=None)
    regions = json.loads(pathlib.Path("trace/profile.jsonl").read_text().splitlines()[1])["regions"]
    [solve] = [region for region in regions if region["name"] == "solve"]
    return solve.get(field)


def test_ranks_are_summed_by_the_address_in_the_file():
    for rank in range(3):
        save(rank, 3, [(8, 1, 10), (-4, 2, 5), (8, 1, 10), (16 + rank, 1, 1)])
    assert recovered() == [
        [0, START - 4, 6, 15 * TICK_NS], [0, START + 8, 6, 60 * TICK_NS],
        *([0, START + 16 + rank, 1, TICK_NS] for rank in range(3))]


def test_a_job_keeps_its_heaviest_addresses_however_many_ranks_it_has():
    for rank in range(4):
        save(rank, 4, [(4 * i + rank, 1, i + 1) for i in range(10000)])
    assert [row[1] - START for row in recovered()] == list(range(40000 - 16384, 40000))


def test_a_table_that_leaves_the_image_is_damage():
    save(0, 1, [(8, 1, 10)], count=2**61 + 1)
    assert recovered() is None
    assert not json.loads(pathlib.Path("trace/summary.json").read_text())["complete"]


def test_a_function_that_ranks_have_from_different_files():
    for rank in range(3):
        save(rank, 3, [], library="/lib/a.so" if rank < 2 else "/lib/b.so")
    assert recovered("modules") == [[0, (10 + 11) * TICK_NS], [1, 12 * TICK_NS]]
