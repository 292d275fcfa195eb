"""tracefit scaling."""
import json
import pathlib
from xml.etree import ElementTree

import pytest

from archives import Archive
from harness import ROOT, build, mpirun, record, tracefit
from made_up import edit, made_up, sampled


def amdahl(ranks, directory=None, slower=1, serial="read_input"):
    """80 s of work that divides, 8 s on rank 0 alone, and a table that every rank builds."""
    common = {"MPI_Init": ranks, "solve": slower * 80 / ranks, "table": 2}
    return made_up(directory or f"n{ranks}", {**common, serial: 8},
                   *[{**common, "MPI_Bcast": 8}] * (ranks - 1))


def study(*arguments):
    return json.loads(tracefit("scaling", "--json", *arguments).stdout)


def column(entries, field):
    return [entry[field] for entry in entries]


def test_strong_scaling_in_any_order():
    result = study(amdahl(8), amdahl(1), amdahl(2))
    sizes = result["sizes"]
    assert result["kind"] == "strong" and result["notes"] == []
    assert column(sizes, "run") == ["n1", "n2", "n8"]
    assert column(sizes, "time_ns") == [90e9, 50e9, 20e9]
    assert column(sizes, "speed_up") == pytest.approx([1, 1.8, 4.5])
    assert column(sizes, "efficiency") == pytest.approx([1, 0.9, 0.5625])
    assert column(sizes, "parallel_efficiency") == pytest.approx([1, 0.92, 0.65])
    assert column(sizes, "computation_scalability") == pytest.approx([1, 90 / 92, 90 / 104])
    assert column(sizes, "global_efficiency") == pytest.approx(column(sizes, "efficiency"))
    assert [(f["name"], f["cost_ns"], f["stops_at_cpus"]) for f in result["functions"]] == \
        [("MPI_Bcast", 8e9, 2), ("read_input", 7e9, 2), ("table", 1.75e9, 2)]


def test_the_text():
    lines = [" ".join(line.split()) for line in
             tracefit("scaling", amdahl(2), amdahl(8)).stdout.splitlines()]
    assert lines[0].startswith("app: strong scaling is assumed; use --weak")
    for line in ("8 8 1 20.0 s 2.50x 62 % n8", "8 8 57 % 88 % 65 % 65 % 100 %",
                 "6.00 s 30 % 8.00 s 8.00 s 8 CPUs read_input"):
        assert line in lines


def test_weak_scaling():
    runs = [made_up(f"n{n}", *[{"solve": 8, "search": n / 2, "MPI_Wait": 1.5}] * n) for n in (1, 4)]
    result = study("--weak", *runs)
    largest = result["sizes"][1]
    assert (largest["efficiency"], largest["speed_up"], largest["computation_scalability"]) == \
        pytest.approx((10 / 11.5, 40 / 11.5, 0.85))
    assert column(result["functions"], "name") == ["search"] and result["notes"] == []
    assert "use --weak" in study(*runs)["notes"][0]
    assert "use --strong" in study("--weak", amdahl(1, "a"), amdahl(4, "b"))["notes"][0]


def threaded(threads):
    def add_workers(header, regions, ranks, summary):
        regions["loop"]["class"] = "openmp"
        main = ranks[0]["threads"][0]
        ranks[0]["threads"] += [{**main, "index": index, "paths": [[-1, *main["paths"][2][1:]]]}
                                for index in range(1, threads)]

    return edit(made_up(f"t{threads}", {"serial": 10, "loop": 80 / threads}), add_workers)


def test_threads_count_and_a_serial_function_is_named():
    result = study(threaded(4), threaded(1), amdahl(4))
    assert [(size["cpus"], size["ranks"]) for size in result["sizes"]] == [(1, 1), (4, 1), (4, 4)]
    assert result["sizes"][1]["openmp_parallel"] == pytest.approx(0.75)
    assert [(f["name"], f["cost_ns"]) for f in study("t1", "t4")["functions"]] == \
        [("serial", 7.5e9)]


def test_the_median_stands_for_repeats():
    runs = [amdahl(2, f"try{slower}", slower) for slower in (5, 1, 2)]
    size = study(amdahl(1), *runs)["sizes"][1]
    assert [size[field] for field in ("run", "repeats", "fastest_ns", "time_ns", "slowest_ns")] == \
        ["try2", 3, 50e9, 90e9, 210e9]


def test_a_few_samples_prove_nothing():
    runs = [sampled(made_up(f"n{n}", *[{"solve": 8 / n, "rare": 0.1}] * n), 0.05) for n in (1, 2)]
    assert study(*runs)["functions"] == []


def test_doubts_are_noted():
    notes = study(made_up("a", {"solve": 0.09}), made_up("b", *[{"solve": 0.05}] * 2, starved=0.01),
                  Archive(4).call(0, "solve", 0, 9).call(1, "f", 0, 1).call(2, "f", 0, 1)
                  .call(3, "f", 0, 1).write("c"))["notes"]
    for words in ("a is too short", "busy in b: ranks waited for a CPU 20 %", "c has no profile"):
        assert any(words in note for note in notes)


def renamed(directory):
    return edit(directory, lambda header, *rest: header.update(program="other"))


@pytest.mark.parametrize("arguments, status, cause", [
    (lambda: [], 2, "two traces or more"),
    (lambda: ["--weak", "--strong", amdahl(2)], 2, "exclude each other"),
    (lambda: ["--json", "--plot", "-", amdahl(2)], 2, "both write"),
    (lambda: ["n1"], 1, "all runs are on 1 CPU"),
    (lambda: ["absent"], 1, "cannot read absent"),
    (lambda: [made_up("b", *[{"solve": 1}] * 2, complete=False)], 1, "b is not a complete run"),
    (lambda: [made_up("b", *[{"MPI_Wait": 1}] * 2)], 1, "b has no useful time"),
    (lambda: [renamed(made_up("b", *[{"f": 1}] * 2))], 1, "different programs, app and other"),
    (lambda: ["--plot", "n1/summary.json", amdahl(2)], 1, "--force"),
])
def test_refusals(arguments, status, cause):
    result = tracefit("scaling", amdahl(1), *arguments(), status=status)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""


def test_a_program_may_have_two_names():
    assert len(study(amdahl(1), renamed(amdahl(2)))["sizes"]) == 2


def test_the_plot_is_true_and_names_stay_text():
    name = "<script>&'\"\uffff"
    runs = [amdahl(ranks, f"<{ranks}>", serial=name) for ranks in (1, 2, 8)]
    assert name in column(study("--plot", "plot.svg", *runs)["functions"], "name")
    image = ElementTree.parse("plot.svg").getroot()
    assert {element.tag.split("}")[1] for element in image.iter()} == \
        {"svg", "style", "rect", "g", "path", "text", "circle", "title"}
    assert "<script>&'\"?" in [text.text for text in image.findall(".//{*}text")]
    speed_up = image.find("{*}g")
    ticks = {text.text: float(text.get("y")) - 4 for text in speed_up.findall("{*}text")}
    points = {dot[0].text: float(dot.get("cy")) for dot in speed_up.findall("{*}circle")}
    assert points["1 CPU, 1 rank: 1x"] == ticks["1x"]
    assert ticks["8x"] < points["8 CPUs, 8 ranks: 4.5x"] < ticks["4x"]
    assert tracefit("scaling", "--plot=-", *runs).stdout == pathlib.Path("plot.svg").read_text()


def test_real_runs_agree_with_their_summaries():
    heat = build(ROOT / "examples" / "heat.c", "-lm", compiler="mpicc.openmpi")
    traces = [record(*mpirun(ranks), heat, 64, 100, output=f"n{ranks}") for ranks in (1, 2)]
    sizes = study("n1", "n2")["sizes"]
    assert column(sizes, "parallel_efficiency") == \
        pytest.approx([trace.summary["efficiency"]["parallel"] for trace in traces], abs=1e-3)
    assert sizes[1]["global_efficiency"] / sizes[0]["global_efficiency"] == \
        pytest.approx(sizes[1]["efficiency"])
