"""Slowdowns, spikes and stalls in made-up runs, where the truth is exact."""
import _otf2 as otf2
import pytest

from archives import Archive, edit_ranks, write_run
from reports import json_report

US, MS, S = 10**3, 10**6, 10**9


def found(directory="trace", *options):
    return [finding for finding in json_report(directory, *options)["findings"]
            if finding["kind"] in ("slowdown", "spikes", "stall")]


def intervals(step, count=100, length=100 * MS):
    """step(interval) is {function: (ns, calls) in one step}."""
    return [{name: (ns * length / period, calls * length / period)
             for name, (ns, calls) in step(i).items()}
            for i in range(count) for period in [sum(ns for ns, _ in step(i).values())]]


def sample_kernel(rank, names):
    [thread] = rank["threads"]
    thread["tree"] = {"paths": [[*path[:2], 0, *path[3:5], 112] if names[path[1]] == "kernel"
                                else path for path in thread["paths"]]}
    thread["paths"] = [path for path in thread["paths"] if names[path[1]] != "kernel"]


def test_a_sampled_kernel_that_takes_all_the_time():
    write_run([intervals(lambda i: {"kernel": (MS * (1 + 2 * (i >= 50)), 0),
                                    "MPI_Wait": (10 * US, 1)})] * 2)
    edit_ranks("trace", sample_kernel)
    [finding] = found()
    assert (finding["function"], finding["ranks"], finding["from_ns"]) == \
        ("kernel", [0, 1], pytest.approx(5 * S, rel=0.01))
    assert "For each call of MPI_Wait, it went from 1.0" in finding["text"]
    assert finding["cost_ns"] == pytest.approx(5 * S * 2 / 3, rel=0.03)
    assert found("trace", "--to", "4s") == found("trace", "--from", "6s") == []


@pytest.mark.parametrize("before, count", [({"other": (MS, 0)}, 1), ({}, 0)])
def test_with_samples_alone_a_new_function_is_no_slowdown(before, count):
    def sample_all(rank, names):
        [thread] = rank["threads"]
        thread["tree"] = {"paths": [[*path[:2], 0, *path[3:5], 112] for path in thread["paths"]]}
        thread["paths"] = []

    write_run([intervals(
        lambda i: {"kernel": (MS, 0), **({"other": (5 * MS, 0)} if i >= 50 else before)})])
    edit_ranks("trace", sample_all)
    assert [finding["function"] for finding in found()] == ["other"] * count


def test_a_list_that_grows_names_the_function_that_walks_it():
    def step(i):
        return {"step": (MS, 1), "walk": (10 * US * (10 + i), 1),
                "walk/compare": (30 * US * (10 + i), 100 * (10 + i)), "MPI_Wait": (US, 1)}

    [finding] = found(write_run([intervals(step)]))
    assert finding["function"] == "walk" and "compare grows to take" in finding["text"]
    assert "as often" in finding["text"] and "grows with each step" in finding["advice"]
    steps = sum(interval["step"][1] for interval in intervals(step))
    assert finding["cost_ns"] == pytest.approx(10 * S - steps * 1.4 * MS, rel=0.2)


def steady(kernel=1, **others):
    return {"kernel": (kernel * MS, 1), "other": (MS, 1), "MPI_Wait": (10 * US, 1), **others}


@pytest.mark.parametrize("step", [
    lambda i: steady(4) if i >= 50 else steady(coarsen=(3 * MS, 1)),
    lambda i: steady(4, MPI_Allreduce=(US, 3)) if i >= 50 else steady(),
    lambda i: steady(3, other=(MS / 4, 1)) if 20 <= i < 50 else steady(),
    lambda i: {"kernel": (4 * MS, 1), "other": (4 * MS, 4)} if i >= 50 else
    {"kernel": (MS, 1), "other": (MS, 1)},
    lambda i: steady(MPI_Wait=(3 * MS, 1)) if i < 50 else steady(4),
    lambda i: steady(MPI_Test=(10 * US, 1000 if i < 50 else 10)),
], ids=["set-up, then solve", "other communication", "work moves", "fewer and longer calls",
        "it had waited", "less polling"])
def test_unlike_steps_and_slack_are_no_slowdown(step):
    assert found(write_run([intervals(step)])) == []


@pytest.mark.parametrize("burst", [False, True])
def test_other_code_between_two_stretches_makes_them_phases(burst):
    def count_paths(rank, names):
        for i, row in enumerate(rank["series"]["intervals"]):
            row.append(60 if burst and i == 50 else 20)

    write_run([intervals(lambda i: steady(4 if i >= 50 else 1))])
    edit_ranks("trace", count_paths)
    assert len(found()) == (not burst)


def run_of(extra, ranks=4, steps=200, hot=0):
    """A timeline alone, as of Score-P. extra(rank, step) is None or (function, ns)."""
    archive, now = Archive(ranks), 0
    for step in range(steps):
        arrivals = []
        for rank in range(ranks):
            name, length = extra(rank, step) or (None, 0)
            time = now + 10 * MS + length * (name == "relax")
            archive.add(rank, (now, "Enter", "step")).call(rank, "relax", now, time)
            for i in range(hot):
                end = time + US + length * (name == "lookup" and i == 1)
                archive.call(rank, "lookup", time, end)
                time = end
            if name not in (None, "relax", "lookup"):
                archive.call(rank, name, time, time + length, (time, "Enter", "pack"),
                             (time + length, "Leave", "pack"))
                time += length
            arrivals.append(time)
        now = max(arrivals) + US
        for rank, time in enumerate(arrivals):
            archive.collective(rank, time, now, "allreduce").add(rank, (now, "Leave", "step"))
    return archive


def checkpoints(ranks, length, every=20, name="checkpoint"):
    return lambda rank, step: (name, length) if rank in ranks and step % every == 9 else None


def test_a_checkpoint_on_one_rank():
    [finding] = json_report(run_of(checkpoints([2], 100 * MS)).write())["findings"]
    assert (finding["kind"], finding["function"], finding["ranks"], finding["cost_ns"]) == \
        ("spikes", "checkpoint", [2], S)
    assert finding["text"] == "Rare slow steps, rank 2 on node0: checkpoint runs 10 times. " \
        "Each time adds about 100 ms, and the usual work of a step takes 10.0 ms."
    cause, wait = finding["cause"], finding["wait"]
    assert (cause["rank"], cause["to_ns"] - cause["from_ns"]) == (2, 100 * MS)
    assert wait["rank"] != 2 and wait["from_ns"] == cause["from_ns"]
    assert found("trace", "--to", "1.5s")[0]["cost_ns"] == 500 * MS
    assert found("trace", "--ranks", "0,1") == []


@pytest.mark.parametrize("extra, options, kind, function, cost", [
    (checkpoints(range(4), 300 * MS), {}, "spikes", "checkpoint", 3 * S),
    (lambda rank, step: ("relax", 100 * MS) if step % 20 == 4 * rank + 1 and rank < 3 else None,
     {}, "spikes", "relax", 3 * S),
    (checkpoints([1], 60 * MS, 10), {"ranks": 2, "steps": 1000}, "spikes", "checkpoint", 6 * S),
    (checkpoints([1], 60 * MS, name="lookup"), {"ranks": 2, "hot": 20}, "stall", "lookup", 0.6 * S),
    (checkpoints([0], S, 200, "lookup"), {"ranks": 1, "hot": 3, "steps": 60}, None, None, None),
    (lambda rank, step: ("lookup", S) if step == 99 else None, {"ranks": 1, "hot": 3}, "stall",
     "lookup", S),
], ids=["all ranks", "in turn", "more than are kept", "stalls", "at the start", "one stall"])
def test_one_finding_with_the_cost_to_the_job(extra, options, kind, function, cost):
    assert [(finding["kind"], finding["function"], finding["cost_ns"])
            for finding in found(run_of(extra, **options).write())] == \
        ([(kind, function, pytest.approx(cost, rel=0.01))] if kind else [])


@pytest.mark.parametrize("extra", [
    checkpoints(range(4), 100 * MS, name="list_neighbours"),
    checkpoints([2], 30 * MS),
    lambda rank, step: ("read_mesh", 200 * MS) if rank == 0 and step < 4 else None,
    lambda rank, step: ("assemble", 300 * MS) if step % 2 else None,
], ids=["of the algorithm", "short", "start-up", "not rare"])
def test_no_spikes(extra):
    assert found(run_of(extra).write()) == []


def test_a_slowdown_is_no_spikes():
    [finding] = found(run_of(lambda rank, step: rank == 1 and step >= 175 and
                             ("relax", 90 * MS)).write())
    assert (finding["kind"], finding["function"]) == ("slowdown", "relax")


@pytest.mark.parametrize("starved", [0, 300 * MS])
def test_a_step_without_a_cpu_is_no_spike(starved):
    archive = run_of(checkpoints([0], 300 * MS, name="relax"), ranks=1)
    rows = [{"relax": (500 * MS, 20), "MPI_Allreduce": (20 * US, 20), "starved": starved}] * 10
    assert len(found(write_run([rows], archive=archive))) == (not starved)


def test_a_shared_function_that_grows_for_one_caller_names_that():
    archive, now = Archive(), 0
    for step in range(200):
        for name, length in ("forces", (15 if step >= 120 else 5) * MS), ("update", 5 * MS):
            archive.call(0, name, now, now + length, (now, "Enter", "multiply"),
                         (now + length, "Leave", "multiply"))
            now += length
    [finding] = found(archive.write())
    assert finding["function"] == "forces" and "as long, for forces." in finding["text"]


@pytest.mark.parametrize("small", ["MPI_Comm_size", "MPI_Iprobe", "check_cell"])
def test_many_small_calls_in_a_step_are_no_steps(small):
    archive, now = Archive(), 0
    for _ in range(20):
        archive.call(0, "solve", now, now + 60 * MS)
        now += 60 * MS
        for _ in range(100):
            archive.call(0, small, now, now + 100 * US)
            now += 100 * US
        archive.collective(0, now, now + US)
        now += US

    def give_the_barrier_its_role(definitions):
        for fields in definitions:
            if fields[:2] == ["Region", archive.region("MPI_Barrier")]:
                fields[5] = otf2.REGION_ROLE_BARRIER

    assert found(archive.write(edit=give_the_barrier_its_role)) == []


def test_threads_that_end_are_no_slowdown():
    """The main thread goes on as it did, but has more time for each call of `poll_queue`."""
    def interval(i):
        threads = 4 if i < 50 else 1
        return {"solve": (80 * MS, 8), "poll_queue": (20 * MS * threads, 20 * threads)}

    def make_all_as_long(rank, names):
        for i, row in enumerate(rank["series"]["intervals"]):
            row[:2], row[3] = (100 * MS * i, 100 * MS * (i + 1)), [[100 * MS, 0, 0, 0]]

    write_run([[interval(i) for i in range(100)]])
    edit_ranks("trace", make_all_as_long)
    assert found() == []


@pytest.mark.parametrize("starved", [0, 1])
def test_a_small_function_that_loses_its_cpu_beside_blocked_work_is_no_slowdown(starved):
    def interval(i):
        delay = 30 * MS * (i >= 10)
        return {"nap": (60 * MS, 4), "pack": (MS + delay, 4), "MPI_Wait": (30 * MS, 4),
                "starved": starved * delay}

    write_run([[interval(i) for i in range(20)]])
    edit_ranks("trace", lambda rank, names: rank.update(
        machine={"seen_useful_ns": [S, 0], "seen_waiting_ns": [0, S]}))
    assert len(found()) == (not starved)
