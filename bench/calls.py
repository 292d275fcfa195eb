"""What a call costs, beside the floor and other recorders."""
import pathlib
import statistics
import subprocess

from harness import (BENCH, CLANG, TRACEFIT, XRAY, Variant, build, median_ratio, report,
                     scratch_directory, summary, take_turns)

TREE = BENCH / "calls" / "tree.c"
ROUNDS = 60
CALLS = ROUNDS * 85000
KEPT = {"overhead": "off", "buffer_size": "64M"}
DROPPED = {"overhead": "off", "buffer_size": "256K", "windows": "off"}
HELD = {"overhead": "off", "buffer_size": "16M"}
THROTTLED = {"throttle_calls": "100"}
WARM_UP = ["1", "100"]


def with_xray_runtime(name: str, *flags: str) -> str:
    handler = build(name + ".o", CLANG, "-c", BENCH / "calls" / (name + ".c"))
    return build(name, CLANG, *XRAY, TREE, handler, *flags)


def size_of(pattern: str) -> int:
    return sum(path.stat().st_size for path in pathlib.Path().glob(pattern))


def bytes_per_call(program: str) -> float:
    """Fills a buffer once, so that bin headers and the unused ends of bins count."""
    budget, tables = 8 << 20, 1 << 20
    settings = {"overhead": "off", "buffer_size": str(budget), "reduce": "duration=1ns",
                "table_share": f"{100 * tables / budget}%", "output": "filled"}
    take_turns({"filled": Variant([program, *WARM_UP], settings)}, 0)
    return float((budget - tables) / summary("filled")["calls_kept"])


def main() -> None:
    otf2 = subprocess.check_output(["pkg-config", "--libs", "otf2"], text=True).split()
    traced = build("traced", TRACEFIT, "cc", CLANG, TREE)
    by_gcc = build("by_gcc", TRACEFIT, "cc", "gcc", TREE)
    instrumented = build("instrumented", TRACEFIT, "cc", "--hook=instrument-functions", "gcc", TREE)
    floor = with_xray_runtime("floor")
    uftrace = ["uftrace", "record", "--no-libcall", "--no-event", build("pg", CLANG, "-pg", TREE)]
    times = take_turns({
        "plain": Variant([build("plain", CLANG, TREE)]),
        "floor": Variant([floor]),
        "kept": Variant([traced], {**KEPT, "output": "all"}),
        "dropped": Variant([traced, *WARM_UP], DROPPED),
        "held for a window": Variant([traced, *WARM_UP], HELD),
        "throttled": Variant([traced, *WARM_UP], THROTTLED),
        "plain, gcc": Variant([build("plain_gcc", "gcc", TREE)]),
        "kept, gcc": Variant([by_gcc], KEPT),
        "dropped, gcc": Variant([by_gcc, *WARM_UP], DROPPED),
        "throttled, gcc": Variant([by_gcc, *WARM_UP], THROTTLED),
        "kept, gcc -finstrument-functions": Variant([instrumented], KEPT),
        "dropped, gcc -finstrument-functions": Variant([instrumented, *WARM_UP], DROPPED),
        "throttled, gcc -finstrument-functions": Variant([instrumented, *WARM_UP], THROTTLED),
        "kept, CLOCK_MONOTONIC": Variant([traced], {**KEPT, "clock": "monotonic"}),
        "OTF2 writer": Variant([with_xray_runtime("otf2_writer", *otf2)]),
        "XRay FDR": Variant([with_xray_runtime("fdr")]),
        "uftrace": Variant(uftrace),
    }, ROUNDS)
    assert summary("all")["calls_kept"] == CALLS and size_of("xray-log.*") >= 16 * CALLS

    plain, plain_gcc = times.pop("plain"), times.pop("plain, gcc")
    added = {name: [a - b for a, b in zip(each, plain_gcc if "gcc" in name else plain)]
             for name, each in times.items()}
    for name, each in added.items():
        report(f"added to a call: {name}", statistics.median(each), "ns")

    def ratio(a: str, b: str) -> float:
        return median_ratio(added[a], added[b])

    report("kept call / floor", ratio("kept", "floor"), "x", at_most=1.25)
    report("held call / kept call", ratio("held for a window", "kept"), "x", at_most=1.05)
    report("dropped call / floor", ratio("dropped", "floor"), "x", at_most=1.05)
    for fate in "kept", "dropped":
        report(f"GCC's sleds / XRay's, {fate}", ratio(f"{fate}, gcc", fate), "x", at_most=1.05)
        report(f"-finstrument-functions / XRay, {fate}",
               ratio(f"{fate}, gcc -finstrument-functions", fate), "x", at_most=1)
    report("uftrace / kept call", ratio("uftrace", "kept"), "x", at_least=3)
    report("XRay FDR / kept call", ratio("XRay FDR", "kept"), "x", at_least=3)
    report("OTF2 writer / kept call", ratio("OTF2 writer", "kept"), "x", at_least=1)

    ours = bytes_per_call(traced)
    report("buffer per call", ours, "B", at_most=4)
    report("OTF2 writer's memory per call / ours", size_of("otf2-baseline/*/*.evt") / CALLS / ours,
           "x", at_least=6)

    for case, settings in ("keeping", {**KEPT, "buffer_size": "128M"}), \
                          ("reducing", {**KEPT, "buffer_size": "4M"}):
        times = take_turns({f"{name} {count}": Variant([program, count], settings)
                            for name, program in (("ours", traced), ("floor", floor))
                            for count in "12"}, ROUNDS, pinned=False)
        report(f"two threads / one, {case}", median_ratio(times["ours 2"], times["ours 1"]), "x",
               at_most=1.1)
        report("    the same for the floor", median_ratio(times["floor 2"], times["floor 1"]), "x")


if __name__ == "__main__":
    with scratch_directory():
        main()
