"""The table of contended locks in made-up images."""
import json
import pathlib
from ctypes import c_uint16 as u16

import pytest

import images as im
from harness import Trace, tracefit
from images import Image, u32, u64
from reports import json_report

Locks = im.struct(contentions=u32, waiters=u32, slice=u64)
Contention = im.struct(next=u32, kind_=u16, is_brief=u16, waiter=u32 * 6, holder=u32 * 6,
                       sightings=u32, ended=u32, wait_ns=u64, delay_ns=u64, slices=u64)
Waiter = im.struct(next=u32, thread=u32, wait_ns=u64)


def recovered_rank(slice_=100, **fields):
    image = Image(1000)
    image.main.call("peek", 1, 2)
    entry = image.entry(Contention, **{
        "kind_": 1, "waiter": (u32 * 6)(image.region("peek").ref), "sightings": 9, "ended": 3,
        "holder": (u32 * 6)(image.region("merge").ref, image.region("update").ref),
        "wait_ns": 600, "delay_ns": 200, "slices": 0b1000110, **fields})
    image.header.sections[12] = image.entry(
        Locks, contentions=entry.ref, waiters=image.entry(Waiter, wait_ns=600).ref,
        slice=slice_).ref
    image.save()
    tracefit("recover", "trace", status=None)
    _, regions, rank = map(json.loads, pathlib.Path("trace/profile.jsonl").read_text().splitlines())
    return [region["name"] for region in regions["regions"]], rank


def test_the_profile_has_the_table():
    names, rank = recovered_rank()
    assert rank["threads"][0]["lock_wait_ns"] == 600
    assert rank["locks"] == [{
        "kind": "rwlock", "waiter": [names.index("peek")], "brief": False, "sightings": 9,
        "holder": [names.index("merge"), names.index("update")], "ended": 3, "wait_ns": 600,
        "delay_ns": 200, "spans_ns": [400, 1200, 2400, 2800]}]


@pytest.mark.parametrize("damage", [
    dict(slice_=2**64 - 1, slices=2**64 - 1, wait_ns=2**64 - 1, delay_ns=2**64 - 1, kind_=999),
    dict(next=2**32 - 8, waiter=(u32 * 6)(3, 2**31), holder=(u32 * 6)(8))])
def test_a_damaged_table_loses_nothing_else(damage):
    recovered_rank(**damage)
    assert Trace().functions["peek"]["calls"] == 1
    assert all(finding["cost_ns"] <= 4000 for finding in json_report()["findings"])
