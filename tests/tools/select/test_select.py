"""tracefit select, on real binaries and the profiles of their runs."""
import pathlib

import pytest
from harness import CLANG, CLANGXX, build, mpirun, record, run, tracefit

HERE = pathlib.Path(__file__).parent


def shapes(compiler=CLANG, *flags, traced=True):
    library = build(HERE / "shapes_library.c", "-shared", "-fPIC", compiler=compiler,
                    traced=traced)
    return build(HERE / "shapes.c", library, *flags, compiler=compiler, traced=traced)


def names():
    return build(HERE / "names.cpp", "-fopenmp", compiler=CLANGXX)


def select(query, program, *flags):
    return set(tracefit("select", "--list", *flags, query, program).stdout.splitlines())


@pytest.mark.parametrize("compiler, flags, traced", [
    (CLANG, (), True),
    (CLANG, ("-fno-pie", "-no-pie"), False),
    ("gcc", (), True),
    ("gcc", ("-fno-plt",), False),
    ("gcc", ("-fcf-protection", "-Wl,-z,ibtplt"), False),
])
def test_calls_tail_calls_and_calls_into_libraries(compiler, flags, traced):
    program = shapes(compiler, *flags, traced=traced)
    assert select('by_name("step") |> on_call_path_from', program) == {
        "step", "nest", "forward", "leaf", "library_work", "library_inner"}
    assert select("contains_unresolved_calls", program) == {"step"}
    assert select('loop_depth("=", 2)', program) == {"nest"}
    assert select("has_loops", program) == {"nest", "init_table", "main"}


@pytest.mark.parametrize("query, expected", [
    ('by_name("init")', "init"),
    ('by_name(".*init.*")', "init init_table"),
    ('by_name("leaf") |> on_call_path_to()', "leaf forward step init_table init main"),
    ('by_name("leaf") |> on_call_path_to(1)', "leaf forward init_table"),
    ('by_name("leaf") |> callers', "forward init_table"),
    ('by_name("init") |> callees(2)', "init_table leaf"),
    ('by_name("ping") |> callees(9)', "ping pong"),
    ('by_name("abort") |> callers', "init"),
    ('call_depth("<=", 1)', "main init step dispatch ping"),
    ('call_depth(">", 2)', "leaf library_inner"),
    ('by_path("select/shapes_library.c")', "library_work library_inner"),
    ('by_module("shapes_library") - by_name(".*inner")', "library_work"),
    ('%% - (by_name("main") |> on_call_path_from)', "hidden hidden_helper"),
    ('a = by_name("p.ng"); b = by_name("pi.*|leaf")\n%a & %b', "ping"),
    ('by_name("nest") | by_name("leaf|init") & by_name("leaf")', "nest leaf"),
    ('by_name("nest") | by_name("hidden") |> callees', "nest hidden_helper"),
    ('[by_name("nest"), by_name("leaf")] |> common_caller', "step main"),
    ('[by_name("p.ng"), by_name("ping")] |> subtract', "pong"),
    ('by_name("leaf|nest|step") |> instruction_count("<", 5)', "leaf"),
    ('by_name("leaf|forward|step") |> inclusive_instruction_count(">", 30)', "step"),
])
def test_selectors(query, expected):
    assert select(query, shapes()) == set(expected.split())


def test_cxx_names_match_without_their_parameters():
    assert select('by_name(".*init.*|twice.*")', names()) == {"int twice<int>(int)"}
    assert select(r'by_name(".*\(std::init.*")', names()) == {"fill(std::initializer_list<int>)"}
    assert select('by_name("_ZN4Grid4drawEv")', names()) == {"Grid::draw()"}
    assert "main" in select('by_name("in_parallel") |> on_call_path_to', names())


def test_a_function_that_gcc_inlined_keeps_its_caller():
    pathlib.Path("inlined.c").write_text(
        "volatile int x; static inline void small(void) { x++; } int main(void) { small(); }")
    tracefit("cc", "--hook=instrument-functions", "gcc", "-O2", "inlined.c", "-o", "inlined")
    assert select('by_name("main") |> callees', "inlined") == {"small"}


def test_directives_become_rules():
    pathlib.Path("pick.query").write_bytes(
        b'\xef\xbb\xbf# from a file\r\npick = by_name("step|nest")\r\n'
        b'!instrument(%pick, "burst:1-3,5", "FULL:4")\r\n!instrument(by_name("nest"), "count")\r\n')
    config = tracefit("select", "pick.query", shapes()).stdout
    assert config.split("\n", 1)[1] == (
        "format = 1\n\n[settings]\nlevel = count\n\n"
        "[region nest]\nburst = 1-3, 5\nfull = 4\ncount = all\n\n"
        "[region step]\nburst = 1-3, 5\nfull = 4\n")
    pathlib.Path("pick.ini").write_text(config)
    tracefit("info", config="pick.ini")


@pytest.mark.parametrize("query, error", [
    ("", "query:1:1: expected a selector, but the query ends"),
    ('a = %%\nb = %a |> by_nam("x")', "query:2:11: unknown selector 'by_nam'; did you mean by_"),
    ('by_name("é") | %b', "query:1:16: no set called b"),
    ("a = %%; a", "query:1:9: a is a set; write %a"),
    ('by_name("x', "query:1:9: this string has no closing quote"),
    ('by_name("(")', "query:1:9: bad regular expression"),
    ('by_name("*init*")', "query:1:9: bad regular expression: write .*"),
    ('by_name("(a{999}){999}")', "query:1:9: bad regular expression: it repeats too much"),
    ("has_loops has_loops", "query:1:11: expected '|>'"),
    ("(%% ", "query:1:4: expected ')', but the query ends"),
    ('call_depth("=<", 1)', 'query:1:12: expected one of "<"'),
    ("%% |> throttled()", "query:1:7: throttled needs a run's profile"),
    ('!instrument(%%, "basic")', "query:1:17: unknown level 'basic'"),
    ('!instrument(%%, "full:0")', "query:1:17: bad invocations"),
    ("(" * 5000, "query:1:101: nested deeper than the limit"),
], ids=lambda value: value[:30])
def test_errors_point_at_line_and_column(query, error):
    result = tracefit("select", query, shapes(), status=2)
    assert result.stderr.startswith("tracefit: " + error) and result.stderr.count("\n") == 1
    assert result.stdout == ""


def test_unusable_binaries_and_empty_selections_are_named():
    assert "absent" in tracefit("select", "%%", "absent", status=1).stderr
    assert "cannot read" in tracefit("select", "%%", HERE / "shapes.c", status=1).stderr
    pathlib.Path("half").write_bytes(shapes().read_bytes()[:9000])
    assert "half: it is cut short" in tracefit("select", "%%", "half", status=1).stderr
    assert "loads no library" in tracefit("select", "--libraries", "libc", "%%", shapes()).stderr
    assert "no.query: No such file" in tracefit("select", "no.query", shapes(), status=1).stderr
    assert "selects nothing" in tracefit("select", 'by_name("x")', shapes()).stderr
    assert "system libraries" in tracefit("select", 'by_name("puts")', shapes()).stderr
    run("strip", shapes(), "-o", "stripped")
    assert "is stripped" in tracefit("select", "%%", "stripped").stderr


def test_a_missing_library_is_named_and_the_others_are_read():
    run("gcc", "-shared", "-x", "c", "/dev/null", "-o", "libgone.so")
    program = shapes("gcc", "-L.", "-Wl,--no-as-needed", "-lgone", traced=False)
    result = tracefit("select", "--list", 'by_name(".*inner")', program)
    assert result.stdout == "library_inner\n"
    assert "libgone.so are left out: it was not found" in result.stderr


def test_a_profile_adds_indirect_calls_and_figures():
    record(shapes())
    query = 'by_name("hidden_helper") |> on_call_path_to'
    assert select(query, shapes()) == {"hidden_helper", "hidden"}
    result = tracefit("select", "--list", "--profile", "trace", query, shapes())
    assert result.stdout.split() == ["hidden", "hidden_helper", "main", "step"]
    report = result.stderr.replace("tracefit: ", "").splitlines()
    assert report[:3] == ["the profile has 1 indirect call that the static call graph missed:",
                          "  step -> hidden",
                          "these calls add to the selection:"]
    assert sorted(report[3:]) == ["  main", "  step"]

    profile = (shapes(), "--profile", "trace")
    assert select('calls("=", 9)', *profile) == {"leaf"}
    assert select('calls("=", 1) & elapsed_time("<", "1h")', *profile) == {
        "main", "init", "init_table", "dispatch"}
    assert select("%% - has_metrics", *profile) == set()
    tracefit("select", "--profile", "trace", HERE / "everything.query", shapes())
    assert "is it the same program?" in tracefit("select", "--profile", "trace", "%%",
                                                 names()).stderr
    assert "absent" in tracefit("select", "--profile", "absent", "%%", shapes(), status=1).stderr


def test_efficiency_per_function():
    program = build(HERE / "uneven.c", compiler="mpicc.openmpi")
    record(*mpirun(2), program)
    profile = (program, "--profile", "trace")
    assert "uneven" in select('parallel_efficiency("<=", 0.75)', *profile)
    assert "even" in select('mpi_comm_efficiency(">", "99%")', *profile)
    assert select('by_name(".*even") |> mpi_calls("=", 2)', *profile) == {"uneven"}
    assert select('by_name("even") |> elapsed_time(">=", 1e7)', *profile) == {"even"}
    assert select('by_name("MPI_Barrier") |> on_call_path_to', program) == {
        "MPI_Barrier", "uneven", "main"}


def test_the_printed_config_traces_what_was_selected():
    config = pathlib.Path("selected.ini")
    config.write_text(tracefit("select", '!instrument(by_name("step"), "full:4")', shapes()).stdout)
    functions = record(shapes(), config=config).functions
    kept = {name: entry["kept"] for name, entry in functions.items()}
    assert (kept["step"], kept["library_inner"], kept["init"]) == (1, 1, 0)

    config.write_text(tracefit("select", 'by_name("Grid::op.*|twice.*")', names()).stdout)
    functions = record(names(), config=config, output="cxx").functions
    assert {name for name, entry in functions.items() if entry["kept"]} - {"main"} == {
        "Grid::operator[](char const*)", "int twice<int>(int)"}
