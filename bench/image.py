"""The time from SIGTERM to the end of a process whose buffer, of the default size, is full."""
import os
import signal
import subprocess
import time

from harness import BENCH, CLANG, TRACEFIT, build, environment, report, scratch_directory

ROUNDS = 5


def time_death(program: str, output: str) -> tuple[float, int]:
    # It prints after a tenth of the steps, which is twice what fills the buffer.
    with subprocess.Popen([program, "1", "2000000"], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL,
                          env=environment({"overhead": "off", "output": output})) as child:
        assert child.stdout and child.stdout.readline()
        start = time.perf_counter()
        child.terminate()
        assert child.wait() == -signal.SIGTERM
        return time.perf_counter() - start, os.path.getsize(f"{output}/rank-0.image")


def time_plain_write(name: str, data: bytes) -> float:
    start = time.perf_counter()
    with open(name, "wb") as file:
        file.write(data)
    return time.perf_counter() - start


def main() -> None:
    program = build("soak", TRACEFIT, "cc", CLANG, "-pthread",
                    BENCH.parent / "tests/programs/cases/soak.c")
    deaths, writes = [], []
    for number in range(ROUNDS):
        seconds, size = time_death(program, f"trace{number}")
        deaths.append(seconds)
        writes.append(time_plain_write(f"plain{number}", b"x" * size))
    report("size of the image", size / 2**20, "MiB", at_least=30)
    report("from SIGTERM to the end, best", min(deaths), "s", at_most=0.2)
    report("from SIGTERM to the end, worst", max(deaths), "s", at_most=0.2)
    report("best, against a plain write of as many bytes", min(deaths) / min(writes), "x")


if __name__ == "__main__":
    with scratch_directory():
        main()
