"""Runs the formatters, linters and type checkers on every file, or on those named."""
import json
import os
import pathlib
import shlex
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

ROOT = pathlib.Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-lint"
SCRIPTS = ["tools/dev", ".ci/run"]
NEW_HOOK = "tests/matrix/new_hook"
PAGE = "tools/commands/report/html/page"

Command = Sequence[str]


def tracked_files() -> list[str]:
    listing = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], text=True)
    return [name for name in listing.splitlines() if os.path.exists(name)]


def compile_flags() -> dict[str, list[str]]:
    """How clang compiles each source file. One that is built several ways gets the first."""
    if not (BUILD / "build.ninja").exists():
        subprocess.run(["meson", "setup", BUILD], env={**os.environ, "CC": "clang-22"}, check=True,
                       stdout=subprocess.DEVNULL)
    targets = subprocess.check_output(["ninja", "-C", BUILD, "-t", "targets", "all"], text=True)
    headers = [name for name, _, rule in (line.partition(": ") for line in targets.splitlines())
               if name.endswith(".h") and rule.startswith("CUSTOM_COMMAND")]
    subprocess.run(["ninja", "-C", BUILD, "build.ninja", *headers], check=True,
                   stdout=subprocess.DEVNULL)
    flags: dict[str, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags.setdefault(os.path.relpath(BUILD / entry["file"], ROOT),
                         [f"-working-directory={BUILD}", *words[1:words.index("-MD")]])
    in_library = flags["lib/runtime/start.c"]
    for path in (ROOT / "lib/arch/generic").rglob("*.c"):
        flags[str(path.relative_to(ROOT))] = [f"-I{ROOT}/lib/arch/generic", *in_library]
    hook_flags = [*new_hook_flags(), *in_library]
    return flags | {f"{NEW_HOOK}/{path.name}": hook_flags for path in (ROOT / NEW_HOOK).glob("*.c")}


def new_hook_flags() -> list[str]:
    """The hook that a test adds to the library needs a registry that lists it."""
    listed = '#include "hooks/mpi/hook.def"\n'
    (BUILD / "new-hook").mkdir(exist_ok=True)
    (BUILD / "new-hook/registry.def").write_text((BUILD / "lib/registry.def").read_text().replace(
        listed, f'{listed}#include "{ROOT / NEW_HOOK}/hook.def"\n'))
    return [f"-I{BUILD}/new-hook", "-DNEXT_HOOK=0", "-DNEXT_CLASS=0", "-DNEXT_ATTRIBUTE=0"]


def program_flags(name: str) -> list[str]:
    """For the programs that tests and benchmarks compile themselves."""
    mpi = subprocess.check_output(["pkg-config", "--cflags", "ompi-c"], text=True)
    return ["-std=gnu11" if name.endswith(".c") else "-std=gnu++17", "-Wall", "-Wextra", "-fopenmp",
            "-DOMPI_SKIP_MPICXX", f"-I{ROOT}/include", *mpi.replace("-I", "-isystem").split()]


def commands(files: Sequence[str]) -> list[Command]:
    def ending(*suffixes: str) -> list[str]:
        return [name for name in files if name.endswith(suffixes)]

    def on(command: Command, names: Sequence[str]) -> list[Command]:
        return [[*command, *names]] if names else []

    typed = [name for name in ending(".py") if not name.startswith("tests/")]
    result = on(["clang-format-22", "--dry-run", "--Werror"], ending(".c", ".h", ".cpp"))
    result += on(["flake8"], ending(".py"))
    # Scripts import their neighbours, and two folders may use one name.
    for folder in sorted({os.path.dirname(name) for name in typed}):
        result += on(["mypy", "--strict", f"--cache-dir={BUILD}/mypy"],
                     [name for name in typed if os.path.dirname(name) == folder])
    result += on(["shellcheck"], ending(".sh", ".bash", *SCRIPTS))
    if ending(".js"):
        result += [["tsc", "-p", PAGE],
                   ["env", "NODE_PATH=/usr/share/nodejs", "eslint", "-f", "unix", PAGE]]
    flags = compile_flags()
    return result + [["clang-tidy-22", "--quiet", str(ROOT / name), "--",
                      *(flags.get(name) or program_flags(name))] for name in ending(".c", ".cpp")]


def passes(command: Command) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                            check=False)
    if result.returncode:
        print(f"{command[0]} failed:\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    named = [os.path.relpath(name, ROOT) for name in sys.argv[1:]]
    os.chdir(ROOT)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands(named or tracked_files())))
    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
