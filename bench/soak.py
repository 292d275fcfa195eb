"""A billion calls on 4 threads in a 4M buffer: the counts are exact and memory stays flat."""
import resource
import subprocess
import sys

from harness import BENCH, CLANG, TRACEFIT, build, environment, report, scratch_directory, summary

THREADS, STEPS = 4, 2_500_000


def main() -> None:
    program = build("soak", TRACEFIT, "cc", CLANG, "-pthread",
                    BENCH.parent / "tests/programs/cases/soak.c")
    settings = {"buffer_size": "4M", "overhead": "off", "output": "trace"}
    output = subprocess.check_output([program, str(THREADS), str(STEPS)], env=environment(settings))
    subprocess.run([TRACEFIT, "check", "trace"], check=True)

    result = summary("trace")
    calls = {entry["name"]: entry["calls"] for entry in result["functions"]}
    steps = THREADS * STEPS
    expected = {"step": steps, "branch": 9 * steps, "leaf": 90 * steps}
    early, late = map(int, output.split())
    report("calls counted", result["calls_seen"] / 1e9, "G", at_least=1)
    report("calls miscounted", sum(abs(calls[name] - expected[name]) for name in expected),
           at_most=0)
    report("resident memory gained after the first tenth",
           (late - early) * resource.getpagesize() / 1024, "KiB", at_most=256)
    report("resolution", result["resolution_ns"] / 1000, "us")
    if calls != expected:
        sys.exit("the counts are not exact")


if __name__ == "__main__":
    with scratch_directory():
        main()
