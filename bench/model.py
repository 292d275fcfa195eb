"""The hooks' chains of dependent instructions on CPUs that are not at hand, by llvm-mca's models.

The models know little of `rdtsc`, so it is left out, and there are two figures. The first is for a
CPU that runs nothing beside it: the cycles between the readings of the clock in a call. The second
is for one that hides all it can: the cycles of what has to wait for the exit's reading. Both take
each load for a hit that no store delays, and each jump for predicted.

    model.py [SOURCE_TREE]
"""
import json
import pathlib
import re
import subprocess
import sys

from harness import BENCH, CLANG, report

CPUS = ["znver3", "znver4", "icelake-server", "sapphirerapids"]
LATE_CLOCK = "imul %rax, %rax\n" * 20 + "lea 1(%rax), %edx\n"


def output(*command: str | pathlib.Path, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def instructions(tree: pathlib.Path, flag: str) -> str:
    """Those that a call runs. A jump is taken if its label lies ahead."""
    source = output(CLANG, "-E", "-I", tree / "lib", flag, BENCH / "model" / "call.S")
    listing = output("llvm-mc-22", "-triple=x86_64", text=source).split("\ncall:\n")[1]
    return re.sub(r"(?s)(\tj\w+\t(\.L\w+)\n).*?\n\2:", r"\1", listing)


def cycles(cpu: str, code: str, before: str = "lea 1(%rax), %edx\n") -> int:
    """What `code` adds to `before`, which leaves out the depth of the pipeline."""
    def total(text: str) -> int:
        result = output("llvm-mca-22", "-mtriple=x86_64", "-mcpu=" + cpu, "-iterations=1", "-json",
                        text=text)
        return int(json.loads(result)["CodeRegions"][0]["SummaryView"]["TotalCycles"])
    return total(before + code) - total(before)


def main() -> None:
    tree = pathlib.Path(sys.argv[1]) if len(sys.argv) > 1 else BENCH.parent
    for case, flag in ("kept", "-DKEPT"), ("dropped", "-UKEPT"):
        first, inside, last = instructions(tree, flag).split("\trdtsc\n")
        for cpu in CPUS:
            report(f"a {case} call, model of {cpu}: between the readings",
                   cycles(cpu, inside) + cycles(cpu, last + first), "cycles")
            report("    waiting for the exit's reading", cycles(cpu, last, LATE_CLOCK), "cycles")


if __name__ == "__main__":
    main()
