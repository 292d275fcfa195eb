"""The estimates for throttled functions beside the truth, with default settings.

    estimates.py [--cc COMPILER] [PATTERN...]
"""
import argparse
import subprocess

from harness import BENCH, CLANG, TRACEFIT, build, environment, scratch_directory, summary

PATTERNS = ["steady", "rare-bursts", "frequent-bursts", "set-up", "two-phases", "work-and-sleep",
            "4-threads", "16-threads", "100-threads", "thread-after-thread", "library",
            "overlapping", "accessor", "stalls-asleep", "stalls-running"]

# Half of this loop's time is the loop's own, so the program does not know the function's.
TIME_UNKNOWN = {"accessor"}


def compare(estimate: float, error: float, truth: float, target: float) -> str:
    off = estimate / truth - 1
    return (f"{100 * off:+6.1f} % {100 * error / estimate:5.1f} % "
            f"{'met' if abs(off) <= target else 'MISSED':<6}")


def measure(program: str, pattern: str) -> None:
    output = subprocess.run([program, pattern], env=environment({"output": pattern}), check=True,
                            stdout=subprocess.PIPE, text=True).stdout
    functions = {function["name"]: function for function in summary(pattern)["functions"]}
    for name, calls, seconds, stalls in map(str.split, output.splitlines()):
        found = functions[name]
        line = f"{pattern:<20} {int(calls) / 1e6:7.1f} {found['calls'] / 1e6:7.1f} "
        line += compare(found["calls"], found.get("missed_calls_error", 0), int(calls), 0.1)
        if name not in TIME_UNKNOWN:
            estimate = found["inclusive_ns"] / 1e9
            line += f" {float(seconds):7.2f} {estimate:7.2f} "
            line += compare(estimate, found.get("missed_error_ns", 0) / 1e9, float(seconds), 0.2)
        if int(stalls) or "stalls" in found:
            line += (f" {found.get('stalls', 0)} of {stalls} stalls,"
                     f" {found.get('stalled_ns', 0) / 1e9:.2f} s")
        print(line.rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cc", default=CLANG)
    parser.add_argument("patterns", nargs="*", default=PATTERNS)
    arguments = parser.parse_args()
    with scratch_directory():
        program = build("patterns", TRACEFIT, "cc", arguments.cc, BENCH / "estimates/patterns.c",
                        "-pthread", "-lm")
        columns = f"{'true':>7} {'est.':>7} {'off':>8} {'stated':>7} {'':<6}"
        print(f"{'':<20} {'million calls, target 10 %':<39} seconds, target 20 %")
        print(f"{'pattern':<20} {columns} {columns}".rstrip())
        for pattern in arguments.patterns:
            measure(program, pattern)


if __name__ == "__main__":
    main()
