"""tracefit diff --fail-above, on made-up runs."""
import random
import re

import pytest

from archives import Archive
from harness import TRACEFIT, run, tracefit
from made_up import edit, made_up, sampled

USUAL = {"solve": 60, "halo": 20, "io": 19, "tiny": 1}


def culprits(before="before", after="after", limit="5%"):
    result = tracefit("diff", "--fail-above", limit, before, after, status=None)
    assert result.returncode == ("REGRESSION" in result.stdout) and result.stderr == ""
    return re.findall(r"^  (.*?): ", result.stdout.partition("REGRESSION")[2], re.M)


@pytest.mark.parametrize("change, expected", [
    ({}, []),
    ({"solve": 30}, []),
    ({name: 1.04 * time for name, time in USUAL.items()}, []),
    ({name: 1.1 * time for name, time in USUAL.items()}, ["the run", "solve", "halo", "io"]),
    ({"solve": 66}, ["the run", "solve"]),
    ({"halo": 22}, ["halo"]),
    ({"new": 7}, ["the run", "new"]),
    ({"MPI_Wait": 7}, ["the run"]),
    ({"tiny": 3}, []),
    ({"MPI_Init": 30, "MPI_Finalize": 10}, []),
    ({"solve": 70, "halo": 10}, []),
    ({"solve": 0, "renamed": 60}, []),
    ({"solve": 40, "MPI_Wait": 20}, []),
], ids=["same", "faster", "under the limit", "all slower", "kernel", "function alone", "new work",
        "network", "tiny function", "start-up", "moved", "renamed", "moved into MPI"])
def test_what_counts(change, expected):
    made_up("before", USUAL, USUAL)
    made_up("after", *[{**USUAL, **change}] * 2)
    assert culprits() == expected


def test_the_limit_is_the_users():
    made_up("before", {"solve": 1000})
    made_up("after", {"solve": 1020})
    assert [culprits(limit=limit) for limit in ("1%", "2.5%")] == [["the run"], []]


def test_work_that_only_shortens_a_wait():
    made_up("before", {"solve": 100}, {"halo": 50, "MPI_Wait": 50})
    made_up("after", {"solve": 100}, {"halo": 80, "MPI_Wait": 20})
    made_up("worse", {"solve": 100, "MPI_Wait": 20}, {"halo": 120})
    assert culprits() == [] and culprits(after="worse") == ["the run"]


def test_a_short_run_says_what_it_hides():
    made_up("before", {"solve": 0.1})
    made_up("after", {"solve": 0.14})
    text = tracefit("diff", "--fail-above=5%", "before", "after").stdout
    assert "Noise would hide a slowdown of up to 50 %" in text
    assert culprits(after=made_up("twice", {"solve": 0.2})) == ["the run", "solve"]


def test_the_wait_for_a_cpu_is_taken_off_both_runs():
    made_up("before", {"solve": 10})
    made_up("after", {"solve": 20}, starved=10)
    made_up("slower", {"solve": 11})
    made_up("slower and busy", {"solve": 17}, starved=5)
    made_up("cold caches", {"solve": 12.8}, starved=2)
    assert culprits() == culprits(after="cold caches") == []
    assert "the run" in culprits("after", "slower")
    assert "the run" in culprits(after="slower and busy")


@pytest.mark.parametrize("seed", range(8))
def test_ranks_that_wait_for_each_others_cpus(seed):
    """Each loses its CPU at other times, in its work or in MPI, and all others wait meanwhile."""
    rng = random.Random(seed)
    for name in ("before", "after"):
        waits = [rng.choice([0, 5, 40]) * rng.random() for _ in range(4)]
        works = [90 + wait * rng.choice([0, 1]) for wait in waits]
        made_up(name, *({"solve": work, "MPI_Wait": 100 + sum(waits) - work} for work in works),
                starved=waits)
    assert culprits() == culprits("after", "before") == []


@pytest.mark.parametrize("period, expected", [(0.1, []), (0.001, ["halo"])])
def test_sampling_error(period, expected):
    sampled(made_up("before", USUAL), period)
    sampled(made_up("after", {**USUAL, "halo": 23}), period)
    assert culprits() == expected


@pytest.mark.parametrize("error, expected", [(4e9, []), (1e8, ["halo"])])
def test_throttling_error(error, expected):
    made_up("before", USUAL)
    edit(made_up("after", {**USUAL, "halo": 23}, throttled=["halo"]),
         lambda _, regions, *rest: regions["halo"].update(missed_error_ns=int(error)))
    assert culprits() == expected


def test_the_cost_of_tracing_is_no_regression():
    made_up("before", USUAL, overhead={"running": 0.01})
    made_up("after", {**USUAL, "solve": 70}, overhead={"running": 0.11})
    assert culprits() == []


@pytest.mark.parametrize("other, cause", [
    (lambda: made_up("b", USUAL, complete=False, state="died"), "second is not complete: it did"),
    (lambda: made_up("b", USUAL, complete=False, state="snapshot"), "it is a snapshot"),
    (lambda: made_up("b", USUAL, USUAL), "they have 1 and 2 ranks"),
    (lambda: made_up("b", {"MPI_Init": 1}), "no time to compare"),
    (lambda: Archive().call(0, "solve", 0, 9).write("b"), "second has no profile"),
    (lambda: "absent", "cannot read absent"),
])
def test_no_verdict_has_a_status_of_its_own(other, cause):
    result = tracefit("diff", "--fail-above", "5%", made_up("a", USUAL), other(), status=3)
    assert cause in result.stderr and "egression" not in result.stdout


def test_most_pairs_decide():
    def judge(*runs, status):
        return tracefit("diff", "--fail-above=5%", *runs, status=status)

    usual, slow = made_up("usual", USUAL), made_up("slow", {**USUAL, "solve": 80})
    assert judge(usual, usual, slow, slow, usual, slow, status=0).stdout.endswith(
        "Verdict: passed, with a regression in 1 of 3 pairs.\n")
    assert "FAILED" in judge(usual, usual, usual, slow, usual, slow, status=1).stdout
    judge(usual, usual, slow, usual, status=0)
    judge(usual, usual, slow, "absent", status=3)
    assert "as many before as after" in judge(usual, usual, slow, status=2).stderr
    tracefit("diff", usual, usual, slow, slow, status=2)


def test_other_statuses():
    made_up("a", USUAL)
    tracefit("diff", "a", "absent", status=1)
    tracefit("diff", "a", made_up("b", {"solve": 1000}))
    run("sh", "-c", '"$0" diff --fail-above 5% a a >/dev/full', TRACEFIT, status=3)
    for limit in ("5", "-5%", "five", "nan%"):
        assert "such as 5%" in tracefit("diff", f"--fail-above={limit}", "a", "a", status=2).stderr
