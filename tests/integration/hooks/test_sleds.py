"""Patching changes no result, whatever the compiler and the linker have made of the code."""
import harness
import pytest
from cases import CASES, build, counts, same_as_untraced, traced

BRANCHES = ("-DBRANCHES", CASES / "branches.S")
LLD = "-fuse-ld=lld-22"


def test_conditional_tail_calls():
    trace = traced("sleds.c", "xray", "branches", flags=BRANCHES)
    seen, jumps = counts(trace), int(trace.result.stdout.split()[0])
    assert [count for name, count in seen.items() if name.startswith(("short", "near"))] == [6] * 32
    assert seen["distant"] == sum(seen[name] for name in seen if "close" in name) == jumps / 2
    paths = {path[1:] for path, _, _ in trace.calls()}
    assert {("near_o", "distant"), ("short_le", "close_le")} <= paths
    assert all(len(path) == 2 for path in paths if path and path[-1].startswith(("dist", "close")))


def test_conditional_tail_calls_that_are_unpatched_and_patched_again():
    trace = traced("sleds.c", "xray", "branches", "long", flags=BRANCHES, overhead="2%")
    assert trace.functions["near_e"]["throttled"] and trace.functions["short_b"]["throttled"]


def test_a_function_that_cannot_take_a_hook_is_left_alone_and_named():
    trace = traced("sleds.c", "xray", "branches", flags=BRANCHES)
    (warning,) = trace.summary["warnings"]
    assert "1 of the functions" in warning and "pops" not in trace.functions
    address = warning.split(" at ")[1].split()[0]
    program = build("sleds.c", "xray", *BRANCHES)
    assert harness.run("addr2line", "-f", "-e", program, address).stdout.startswith("pops\n")


@pytest.mark.parametrize("flags", [
    ("-Wl,--section-start=far_code=0x10000000", "-no-pie"),
    ("-Wl,--section-start=far_code=0x100000000", "-mcmodel=large", "-fno-pie", "-no-pie",
     "-fno-asynchronous-unwind-tables"),
    ("-mcmodel=large", LLD), ("-mcmodel=large", "-fuse-ld=gold"), ("-mcmodel=medium",),
    ("-Wl,-z,noseparate-code",), ("-Wl,--no-rosegment", LLD),
    ("-ffunction-sections", "-Wl,--gc-sections", "-fuse-ld=gold"),
    ("-ffunction-sections", "-Wl,--gc-sections,--icf=all", LLD),
    ("-fbasic-block-sections=all", LLD), ("-fcf-protection", "-Os")], ids=" ".join)
def test_layouts_of_the_code(flags):
    trace = traced("sleds.c", "xray", "layout", flags=flags)
    seen = counts(trace)
    assert seen.get("twin", 0) + seen.get("other_twin", 0) == 2000 and seen["far_away"] == 1000
    assert not trace.summary["warnings"]


def test_a_system_that_forbids_writing_to_code():
    before = [build("sleds.c", "xray", traced=False), "forbids_writing_code"]
    (message,) = same_as_untraced("sleds.c", "xray", "layout", before=before).stderr.splitlines()
    assert "W^X" in message and "--hook instrument-functions" in message
    assert counts(traced("sleds.c", "clang", "layout", before=before))["far_away"] == 1000
