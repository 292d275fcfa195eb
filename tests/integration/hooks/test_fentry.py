"""GCC's sleds: they see what survives inlining, and unpatching removes them and nothing else."""
import pathlib
import re
import subprocess

import harness
import pytest
from cases import CASES, build, counts, traced, tree
from harness import BUILD, ROOT, record, run, tracefit

SOURCE = "fentry.cpp"
TAIL_CALLS = "-foptimize-sibling-calls"
CALLS = {"case_calls()": 1, "varied(long, long (*)(long))": 3, "leaf(long)": 3, "lookalike()": 3,
         "through(second&, long)": 6, "both::get(long)": 3, "offset::get(long)": 3,
         "checked(record const*)": 3, "left(long)": 3, "right(long)": 3}
LAYOUTS = [
    "-Wl,-z,text", "-no-pie -fno-pie -Os -g", "-flto",
    "-fPIC -fno-plt -O3 -march=native -falign-functions=64",
    "-Wl,--no-relax -fcf-protection", "-mcmodel=medium -fuse-ld=gold -fomit-frame-pointer -pipe",
    "-ffunction-sections -Wl,--gc-sections,--icf=safe -fuse-ld=lld",
    "-fuse-ld=mold -Wa,-malign-branch-boundary=32,-malign-branch=jmp+ret -falign-functions=1",
    "-fpatchable-function-entry=3 -fno-asynchronous-unwind-tables -fno-exceptions -mtune=k8"]


def calls_of(trace):
    return {name: count for name, count in counts(trace).items() if name in CALLS}


def exclude_all_but_cases():
    pathlib.Path("my.filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN\n EXCLUDE *\n INCLUDE case_*\nSCOREP_REGION_NAMES_END\n")
    return "my.filter"


@pytest.mark.parametrize("flags", LAYOUTS)
def test_calls_are_exact_and_a_filter_leaves_no_hook(flags):
    program = build(SOURCE, "gcc", TAIL_CALLS, *flags.split())
    trace = record(program, "calls")
    assert calls_of(trace) == CALLS and not trace.summary["warnings"]
    assert "fentry" in trace.summary["hooks"]
    assert "instrument-functions" not in trace.summary["hooks"]
    filtered = run(program, "counts_hooks", filter=exclude_all_but_cases())
    assert filtered.stdout == "0 hooks, " + trace.result.stdout
    assert not pathlib.Path("gmon.out").exists()


def test_a_tail_call_is_beneath_its_caller_and_a_thunk_costs_no_hook():
    trace = traced(SOURCE, "gcc", "calls", flags=(TAIL_CALLS,))
    assert [path[-2] for path, _, _ in trace.calls() if path[-1] == "leaf(long)"] == [
        "varied(long, long (*)(long))"] * 3
    hooks = run(build(SOURCE, "gcc", TAIL_CALLS), "counts_hooks").stdout.split()[0]
    assert int(hooks) == 2 * (sum(CALLS.values()) - 1)


def test_throttling_leaves_no_hook():
    trace = record(build(SOURCE, "gcc", TAIL_CALLS), "until_unpatched", overhead="2%")
    assert trace.functions["leaf(long)"]["throttled"]


def test_the_level_off_leaves_no_hook():
    assert run(build(SOURCE, "gcc", TAIL_CALLS), "counts_hooks", level="off").stdout[:2] == "0 "


def test_threads_run_the_code_while_it_is_switched():
    trace = traced(SOURCE, "gcc", "threads", flags=(TAIL_CALLS,), overhead="2%")
    assert trace.functions["leaf(long)"]["throttled"]


def test_templates_from_system_headers_are_seen_under_their_own_names():
    names = counts(traced(SOURCE, "gcc", "sorts", flags=(TAIL_CALLS,)))
    assert [name for name in names if "std::__introsort_loop<" in name]
    assert not [name for name in names if "operator" in name or ".isra" in name]


def test_copies_of_a_function_are_one_function():
    pathlib.Path("copies.c").write_text("""
        volatile int sum;
        __attribute__((noinline)) static void add(int n, int step)
        { for (int i = 0; i < n; i++) sum += step > 1 ? i / step : step ? i : -i; }
        int main(int n, char **v) { while (n++ < 100) add(n, 1), add(n, 7); }""")
    tracefit("cc", "gcc", "-O3", "-g", "--param=ipa-cp-eval-threshold=1", "copies.c")
    assert run("nm", "a.out").stdout.count("add.constprop") == 2
    trace = record("./a.out")
    assert [(one["name"], one["calls"]) for one in trace.summary["functions"]
            if one["name"] != "main"] == [("add", 198)]


@pytest.mark.parametrize("level", ["-O0", "-O2 -fno-inline -fno-ipa-sra -fcf-protection"])
def test_a_contained_procedure_ends_when_it_returns(level):
    program = harness.build(CASES / "contained.f90", *level.split(), compiler="gfortran")
    trace = record(program)
    assert trace.result.stdout == "43\n"
    assert [path[path.index("host"):] for path, _, _ in trace.calls() if "host" in path[:-1]] == [
        ("host", "inner"), ("host", "inner", "leaf"), ("host", "leaf")] * 3
    pathlib.Path("my.filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN\n EXCLUDE inner\nSCOREP_REGION_NAMES_END\n")
    filtered = record(program, output="filtered", filter="my.filter")
    assert filtered.result.stdout == "43\n" and "inner" not in filtered.functions


def test_a_nested_function_whose_address_is_taken_is_throttled():
    """With -fcf-protection, GCC saves the static chain before the endbr64."""
    pathlib.Path("nested.c").write_text("""
        #include <time.h>
        __attribute__((noipa)) void repeat(void (*step)(void))
        { while (clock() < CLOCKS_PER_SEC / 4) for (int i = 0; i < 10000; i++) step(); }
        int main(void) { int count = 0; void step(void) { count++; } repeat(step); }""")
    tracefit("cc", "gcc", "-O2", "-fcf-protection", "nested.c")
    assert [one["name"][:4] for one in record("./a.out", overhead="2%").summary["throttled"]] == [
        "step"]


@pytest.mark.parametrize("hook", ["fentry", "instrument-functions"])
def test_a_link_with_lto_gives_each_function_one_hook(hook):
    tracefit("cc", "--hook", hook, "gcc", "-O2", "-flto", "-fno-optimize-sibling-calls", "-c",
             harness.SHARED / "steps.c")
    pathlib.Path("other.c").write_text("__attribute__((constructor, noipa)) void other(void) {}\n")
    tracefit("cc", "gcc", "-flto", "steps.o", "other.c")
    trace = record("./a.out")
    assert counts(trace)["main"] == 1 and counts(trace)["cell"] == 4
    assert set(trace.summary["hooks"]) == {hook, "fentry", "metric"}


def test_one_program_can_hold_every_kind_of_hook():
    for name, options in ("a", ["gcc"]), ("b", [harness.CLANG]), (
            "c", ["--hook=instrument-functions", "gcc"]):
        pathlib.Path(f"{name}.c").write_text(f"int {name}(int x) {{ return x + 1; }}\n")
        tracefit("cc", *options, "-O2", "-c", f"{name}.c")
    pathlib.Path("main.c").write_text(
        "int a(int), b(int), c(int);\nint main(void) { return a(b(c(0))) != 3; }\n")
    tracefit("cc", "gcc", "-O2", "main.c", "a.o", "b.o", "c.o")
    trace = record("./a.out")
    assert {"fentry", "xray", "instrument-functions"} <= set(trace.summary["hooks"])
    assert trace.tree() == tree("""
        main
          c
          b
          a
        """)


@pytest.mark.parametrize("flag", ["-pg", "-mcmodel=large", "-masm=intel", "-finstrument-functions",
                                  "-finstrument-functions-exclude-function-list=none"])
def test_flags_that_do_not_go_with_sleds_get_the_other_hook(flag):
    trace = record(harness.build(harness.SHARED / "steps.c", flag, compiler="gcc"))
    assert "instrument-functions" in trace.summary["hooks"] and counts(trace)["cell"] == 4
    assert "fentry" not in trace.summary["hooks"]
    assert pathlib.Path("gmon.out").exists() == (flag == "-pg")


def test_a_file_can_be_left_without_hooks():
    code = tracefit("cc", "gcc", "-fno-instrument-functions", "-S", "-o", "-",
                    harness.SHARED / "steps.c").stdout
    assert "cell:" in code and not re.search("tracefit|__return__|__cyg", code.split("cell:")[1])


def test_the_suggested_flags_keep_the_sleds():
    record(build(SOURCE, "gcc", TAIL_CALLS), "until_unpatched", overhead="2%")
    assert "leaf" in pathlib.Path("trace/suggested.filter").read_text()
    assert not pathlib.Path("trace/suggested-gcc.flags").read_text().strip()


@pytest.mark.parametrize("flags", ["-g", "-pipe -save-temps", "-flto -pipe",
                                   f"-fPIC -pipe -specs={BUILD}/lib/tracefit-gcc.specs"])
def test_an_object_links_with_and_without_tracefit(flags):
    pathlib.Path("a.c").write_text("int answer(void) { return 42; }\n")
    pathlib.Path("b.c").write_text("int answer(void);\nint main() { return answer() - 42; }\n")
    pathlib.Path("c.s").write_text('.section .note.GNU-stack, ""\n')
    tracefit("cc", "gcc", *flags.split(), "-c", "a.c", "b.c", "c.s")
    run("gcc", "-Wl,--fatal-warnings", "a.o", "b.o", "c.o", "-o", "plain")
    assert not run("./plain").stderr
    tracefit("cc", "gcc", *flags.split(), "a.o", "b.o", "c.o", "-o", "traced")
    assert record("./traced").tree() == "main\n  answer\n"


def test_an_object_whose_symbols_were_made_local_links():
    pathlib.Path("a.c").write_text("int answer(void) { return 42; }\n")
    pathlib.Path("b.c").write_text("int answer(void);\nint main() { return answer() - 42; }\n")
    tracefit("cc", "gcc", "-c", "a.c")
    run("objcopy", "--keep-global-symbol=answer", "a.o")
    tracefit("cc", "gcc", "b.c", "a.o")
    assert record("./a.out").tree() == "main\n"


def test_where_code_cannot_be_written_the_filter_holds_and_nothing_is_throttled():
    before = [build("sleds.c", "xray", traced=False), "forbids_writing_code"]
    pathlib.Path("my.filter").write_text(
        "SCOREP_REGION_NAMES_BEGIN\n EXCLUDE lookalike*\nSCOREP_REGION_NAMES_END\n")
    trace = traced(SOURCE, "gcc", "threads", flags=(TAIL_CALLS,), before=before, overhead="2%",
                   filter="my.filter")
    (warning,) = trace.summary["warnings"]
    assert "W^X" in warning and "cannot be throttled" in warning
    assert counts(trace)["leaf(long)"] > 30000 and "lookalike()" not in trace.functions
    assert not trace.summary["throttled"]


def test_a_program_without_an_unwind_index_is_not_missed_silently():
    result = run(build(SOURCE, "gcc", "-Wl,--no-eh-frame-hdr"), "calls")
    assert "no unwind index" in result.stderr


def test_instructions_are_as_long_as_objdump_finds_them():
    """The C library has AVX-512, and its mathematics x87 and AMD's FMA4."""
    program = harness.build(pathlib.Path(__file__).parent / "lengths.c", f"-I{ROOT}/lib",
                            f"-I{BUILD}/lib", ROOT / "lib/arch/x86_64/instruction.c",
                            "-fsanitize=address", compiler="gcc", traced=False)
    libraries = [run("gcc", "-print-file-name=" + name).stdout.strip()
                 for name in ("libc.so.6", "libm.so.6")]
    listing = run("objdump", "-d", "--insn-width=16", *libraries).stdout
    # objdump takes fwait and the instruction after it for one.
    lines = sorted({line.strip() for line in re.findall(r":\t([0-9a-f ]+)\t", listing)
                    if not line.startswith("9b")})
    lengths = subprocess.run([program], input="\n".join(lines) + "\n", text=True, check=True,
                             capture_output=True).stdout.split()
    assert len(lengths) == len(lines) > 100000
    assert [line for line, length in zip(lines, lengths) if int(length) != len(line.split())] == []
