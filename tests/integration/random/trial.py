"""Builds a random program with random flags, plainly and traced, and compares the two."""
import collections
import dataclasses
import os
import pathlib
import random
import re
import subprocess

from generator import LEVELS, Features, Program
from harness import TRACEFIT, Trace, record, run

HERE = pathlib.Path(__file__).parent
CPU = pathlib.Path("/proc/cpuinfo").read_text().split()
MAX_DRAWS = 12

# (probability, choices). Flags go to the compiler in every step.
FLAGS = [
    (0.5, ["-g"]),
    (0.3, ["-mcmodel=medium", "-mcmodel=large"]),
    (0.2, ["-fno-plt"]),
    (0.2, ["-fcf-protection=full"]),
    (0.2, ["-fno-omit-frame-pointer", "-mstackrealign", "-mno-red-zone"]),
    (0.2, ["-fstack-protector-all", "-fstack-clash-protection", "-D_FORTIFY_SOURCE=2"]),
    (0.3, ["-ffunction-sections -fdata-sections -Wl,--gc-sections"]),
    (0.2, ["-falign-functions=1", "-falign-functions=64"]),
    (0.3, ["-Wl,-z,now", "-Wl,-z,norelro", "-Wl,--as-needed", "-Wl,-Bsymbolic-functions",
           "-Wl,-z,max-page-size=0x200000", "-rdynamic"]),
]
CLANG_FLAGS = [
    (0.25, ["-flto", "-flto=thin"]),
    (0.15, ["-mretpoline", "-mbranches-within-32B-boundaries", "-fbasic-block-sections=all",
            "-fzero-call-used-regs=all", "-mfunction-return=keep", "-fno-unique-section-names"]),
]
GCC_FLAGS = [
    (0.25, ["-flto"]),
    (0.15, ["-mindirect-branch=thunk -mfunction-return=thunk", "-fipa-pta", "-fipa-cp-clone",
            "-fzero-call-used-regs=all", "-fno-toplevel-reorder"]),
]
LINKERS = ["bfd", "bfd", "bfd -Wl,-z,noseparate-code", "gold", "gold -Wl,--icf=safe", "lld",
           "lld -Wl,--icf=all", "lld -Wl,--no-rosegment"]
ATTRIBUTES = ["cold", "hot", "weak", "aligned(256)", 'section("elsewhere")']


@dataclasses.dataclass
class Trial:
    program: Program
    command: list
    hook: str
    executable: list  # flags for the parts that are no shared library
    library: bool
    files: list

    def build(self, folder, *wrapper):
        """The output of the first step that fails, or None."""
        os.makedirs(folder, exist_ok=True)
        steps, inputs = [], []
        for file in self.files:
            if self.library and not inputs:
                inputs.append(os.path.abspath(f"{folder}/liblow.so"))
                steps.append(["-fPIC", "-shared", file, "-o", inputs[-1]])
            else:
                inputs.append(f"{folder}/{file}.o")
                steps.append([*self.executable, "-c", file, "-o", inputs[-1]])
        steps.append([*self.executable, *reversed(inputs), "-lm", "-o", f"{folder}/program"])
        for step in steps:
            result = run(*wrapper, *self.command, *step, status=None)
            if result.returncode:
                return f"{' '.join(result.args)}\n{result.stderr}"
        return None


def draw(rng, c, cxx, flags):
    """Writes the sources."""
    is_clang = "clang" in os.path.basename(c)
    words = [rng.choice(["-O0", "-O1", "-O2", "-O2", "-O3", "-Os", "-Os", "-Oz", "-Og"]),
             "-fuse-ld=" + rng.choice(LINKERS), "-pthread -w -I" + str(HERE)]
    words += [rng.choice(choices) for probability, choices in
              FLAGS + (CLANG_FLAGS if is_clang else GCC_FLAGS) if rng.random() < probability]
    widths = [("v128", ""), ("v256", "avx2"), ("v512", "avx512f")][:rng.randint(1, 3)]
    widths = [(vector, needs) for vector, needs in widths if not needs or needs in CPU]
    words += [f"-m{needs}" for _, needs in widths if needs]

    # GCC 12 miscompiles ms_abi with wide vectors under -finstrument-functions, whatever the hooks.
    conventions = ["ms_abi" if is_clang or len(widths) == 1 else "sysv_abi"]
    conventions += is_clang * ["preserve_most", "preserve_all", "preserve_none", "regcall",
                               "vectorcall"]
    clones = ['target_clones("default", "sse4.2")'] * 3 * (rng.random() < 0.15)
    features = Features(cxx=rng.random() < 0.5, vectors=[vector for vector, _ in widths],
                        conventions=[rng.choice(conventions)], attributes=ATTRIBUTES + clones,
                        threads=rng.random() < 0.3)
    program = Program(rng, features)
    cut = rng.randint(1, LEVELS - 1)
    files = [name + (".cpp" if features.cxx else ".c") for name in ("low", "high")]
    pathlib.Path("program.h").write_text(program.header())
    pathlib.Path(files[0]).write_text(program.source(range(cut)))
    pathlib.Path(files[1]).write_text(program.source(range(cut, LEVELS)))
    return Trial(program, [cxx if features.cxx else c, *flags, *" ".join(words).split()],
                 hook=rng.choice(["auto"] * 5 + ["instrument-functions"]),
                 executable=rng.choice([["-fPIE", "-pie"], ["-fno-pie", "-no-pie"], ["-fPIC"]]),
                 library=rng.random() < 0.35, files=files)


def counted(trace):
    """By the name in the source. A compiler may add to it, or make several functions of one."""
    calls = collections.Counter()
    for name, entry in trace.functions.items():
        if "resolver" not in name and (found := re.search(r"fn\d+_", name)):
            calls[found[0]] += entry["calls"]
    return calls


def is_sound(trial):
    """Whether the plain build works. Not every compiler takes every flag, and some miscompile rare
    calling conventions: such a program disagrees with its own build without them."""
    if trial.build("plain"):
        return False
    try:
        plain = run("plain/program", 20, status=None, timeout=20)
    except subprocess.TimeoutExpired:
        return False
    if plain.returncode or not any(one.convention for one in trial.program.functions):
        return plain.returncode == 0
    convention = trial.program.features.conventions[0]
    run(*[word for word in trial.command if not word.startswith(("-O", "-flto"))], *trial.files,
        f"-D{convention}=", *trial.executable, "-lm", "-o", "reference")
    return run("./reference", 20).stdout == plain.stdout


def try_seed(seed, c, cxx, flags=()):
    rng = random.Random(seed)
    trial = next(filter(is_sound, (draw(rng, c, cxx, flags) for _ in range(MAX_DRAWS))))
    print("in", os.getcwd(), "with", f"--hook={trial.hook}", *trial.command, *trial.executable,
          trial.program.features)
    assert trial.build("traced", TRACEFIT, "cc", "--hook", trial.hook) is None

    plain = run("plain/program", 20).stdout
    trace = record("traced/program", 20)
    assert trace.result.stdout == plain
    truth = collections.Counter(trial.program.truth(plain))
    assert counted(trace) == truth, trace.summary["warnings"]

    # Again with sleds that are not patched, a buffer that overflows, samples and throttling.
    left_out = " ".join(f"*{name}*" for name in truth if rng.random() < 0.3)
    pathlib.Path("filter").write_text(
        f"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE none {left_out}\nSCOREP_REGION_NAMES_END\n")
    traced = run("traced/program", 20000, filter="filter", buffer_size="512K",
                 sample_period="1ms", output="long")
    assert traced.stdout == run("plain/program", 20000).stdout
    Trace("long")


def seeds(default):
    """RANDOM_SEEDS=FIRST-LAST chooses others."""
    if "RANDOM_SEEDS" not in os.environ:
        return default
    first, _, last = os.environ["RANDOM_SEEDS"].partition("-")
    return range(int(first), int(last or first) + 1)
