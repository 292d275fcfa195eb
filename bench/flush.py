"""The flush: its time against the bare OTF2 writer, its memory, and unification at scale."""
import pathlib
import resource
import shutil
import subprocess

from harness import (BENCH, BUILD, CLANG, TRACEFIT, Variant, build, environment, report,
                     run_together, scratch_directory)

MIB = 1 << 20
ROUNDS = 7
SHAPES = {"a tree of short calls": "tree", "recursion 50,000 deep": "deep"}


def numbers(*command: str | pathlib.Path) -> list[list[float]]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def leave_image(*command: str) -> pathlib.Path:
    shutil.rmtree("dead", ignore_errors=True)
    settings = {"output": "dead", "overhead": "off", "buffer_size": "32M"}
    subprocess.run([*command, "abort"], env=environment(settings), stderr=subprocess.DEVNULL)
    return next(pathlib.Path("dead").glob("*.image"))


def measure_time(traced: str) -> None:
    for what, shape in SHAPES.items():
        image = leave_image(traced, shape, "4000000", "1")
        rounds = numbers(BUILD / "bench" / "flush_replay", image, str(ROUNDS))
        flush, bare, calls = (min(column) for column in zip(*rounds))
        report(f"flush of {what}, per call", flush / calls * 1e9, "ns")
        report("  over the bare OTF2 writer", flush / bare, "x", at_most=1.25)


def measure_memory(traced: str, plain: str) -> None:
    cases = [(what, shape, "1") for what, shape in SHAPES.items()]
    for what, shape, threads in cases + [("256 threads", "tree", "256")]:
        arguments = [shape, "8000000", threads]
        settings = {"output": "whole", "overhead": "off", "buffer_size": "32M"}
        usage, = run_together([Variant([traced, *arguments], settings)])
        (plain_kib,), = numbers(plain, *arguments)
        shutil.rmtree("whole")
        report(f"peak memory over program and budget, {what}",
               (usage.peak_bytes - plain_kib * 1024) / MIB - 32, "MiB", at_most=20)


def measure_unification() -> None:
    for ranks in (1000, 10000, 100000):
        (total, chain, root_bytes, peers), = numbers(BUILD / "bench" / "flush_unify", str(ranks))
        report(f"unification of {ranks} ranks: the longest chain", chain * 1e3, "ms")
        report("  all ranks on one core", total, "s")
        report("  rank 0's tables", root_bytes / MIB, "MiB", at_most=1)
        report("  ranks that rank 0 talks to", peers, at_most=(ranks - 1).bit_length())


def count_files(traced: str) -> None:
    """Two for each location and three more, so this scales to any number of ranks."""
    subprocess.run([traced, "tree", "1000", "100"], check=True, stdout=subprocess.DEVNULL,
                   env=environment({"output": "files", "overhead": "off"}))
    files = sum(path.is_file() for path in pathlib.Path("files").rglob("*")
                if "traces" in str(path))
    report("files of an archive of 100 threads and the metrics", files, at_most=2 * 100 + 3)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with scratch_directory():
        source = BENCH / "flush" / "workload.c"
        traced = build("traced", TRACEFIT, "cc", CLANG, "-g", "-pthread", source)
        plain = build("plain", CLANG, "-pthread", source)
        measure_time(traced)
        measure_memory(traced, plain)
        measure_unification()
        count_files(traced)


if __name__ == "__main__":
    main()
