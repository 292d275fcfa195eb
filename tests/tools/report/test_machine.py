"""The findings about files, memory and CPUs, on exact figures."""
import random

import pytest
from archives import Archive, edit_ranks, write_run
from harness import tracefit
from reports import json_report

S, MIB = 10**9, 1 << 20


def with_machine(directory, *machines):
    """Adds a `machine` to each rank. A site's stack has names."""
    def add(rank, names):
        machine = machines[rank["rank"]]
        rank["machine"] = {**machine, "sites": [
            {**site, "stack": [names.index(name) for name in site["stack"]]}
            for site in machine.get("sites", [])]}

    return edit_ranks(directory, add)


def found(directory, *options, kinds=("io", "memory", "placement", "busy-machine")):
    return [finding for finding in json_report(directory, *options)["findings"]
            if finding["kind"] in kinds]


def seconds(*ranks, **options):
    """Ten intervals of each {function: seconds in all, or (seconds, calls)}."""
    def tenth(name, value):
        time, calls = value if isinstance(value, tuple) else (value, 10)
        return time * S / 10 if name == "starved" else (time * S / 10, calls // 10)

    return write_run([[{name: tenth(name, value) for name, value in rank.items()}] * 10
                      for rank in ranks], **options)


def slots(sites, data=lambda i: 0):
    return {"slots_from_ns": 0, "slot_ns": S, "data_bytes": [data(i) for i in range(10)],
            "sites": sites}


def in_files(function, times, blocked=True, call="write", file="/scratch/out.dat"):
    return slots([{"kind": "files", "stack": [function, "main"], "samples": 50, "call": call,
                   "file": file, "blocked_ns": int(blocked * sum(times) * S),
                   "slots": [time * S for time in times]}])


def test_one_rank_writes_and_the_others_wait():
    directory = with_machine(
        seconds({"solve": 6, "MPI_Barrier": 4}, {"solve": 6, "dump": 4}), {},
        in_files("dump", [0] * 6 + [0.75] * 4))
    finding, = found(directory)
    assert (finding["function"], finding["ranks"], finding["cost_ns"]) == ("dump", [1], 3 * S)
    assert "blocked in write, on /scratch/out.dat" in finding["text"]
    assert not found(directory, "--to", "6s") and not found(directory, "--ranks", "0")
    assert found(directory, "--from", "5s")[0]["cost_ns"] == pytest.approx(2 * S)


def test_the_kernels_part_of_a_write_is_no_imbalance_of_its_caller():
    def sample(rank, names):
        [thread] = rank["threads"]
        own = [path for path in thread["paths"] if names[path[1]] in ("step", "dump")]
        thread["tree"] = {"paths": [[*path[:2], 0, *path[3:5], 112] if path in own else path
                                    for path in thread["paths"]]}
        thread["paths"] = [list(path) for path in thread["paths"] if path not in own]
        thread["paths"][0][4] = sum(path[4] for path in own)

    directory = with_machine(
        seconds({"step": 6, "MPI_Barrier": 4}, {"step": 9, "step/dump": 1}), {},
        in_files("dump", [0.4] * 10))
    assert [(finding["kind"], finding["function"]) for finding in
            json_report(edit_ranks(directory, sample))["findings"]] == [("io", "dump")]


def test_a_rank_with_time_to_spare_may_write():
    assert not found(with_machine(seconds({"solve": 10}, {"dump": 5, "MPI_Recv": 5}), {},
                                  in_files("dump", [0.5] * 10)))


@pytest.mark.parametrize("scale, share, expected", [(1, 0.09, 0), (1, 0.11, 1), (100, 0.04, 0),
                                                    (100, 0.06, 1), (0.01, 0.9, 0)])
def test_how_much_time_in_files_matters(scale, share, expected):
    rank = {"solve": 10 * scale * (1 - share), "solve/MPI_File_write_at": 10 * scale * share}
    assert len(found(seconds(rank, rank))) == expected


def test_waiting_for_a_late_rank_in_a_collective_write_is_no_io():
    assert not found(seconds({"solve": 5, "solve/MPI_File_write_all": 5},
                             {"solve": 9.9, "solve/MPI_File_write_all": 0.1}))


def cpus(*bindings, count=4, others=0, stolen=0, runnable=(1, 1)):
    """Each binding is (CPUs, threads, seconds run, seconds waited)."""
    return {"cpus": count, "others": others, "stolen_ns": stolen * S,
            "seen_useful_ns": [int((1 - runnable[0]) * 9 * S), int(runnable[0] * 9 * S)],
            "seen_waiting_ns": [int((1 - runnable[1]) * 9 * S), int(runnable[1] * 9 * S)],
            "ran_ns": int(sum(binding[2] for binding in bindings) * S),
            "bindings": [{"cpus": cpus, "threads": threads, "ran_ns": int(ran * S),
                          "waited_ns": int(waited * S), "most_ran_ns": int(ran / threads * S),
                          "most_waited_ns": int(waited / threads * S) * (threads > 1)}
                         for cpus, threads, ran, waited in bindings]}


def on_one_host(*ranks):
    """Each is (its times, its CPUs)."""
    machines = [machine for _, machine in ranks]
    busy = sum(machine["ran_ns"] for machine in machines) + machines[0]["others"] * S
    idle = machines[0]["cpus"] * 10 * S - busy - machines[0]["stolen_ns"]
    return with_machine(seconds(*(times for times, _ in ranks), hosts=["a"] * len(ranks)),
                        *({**machine, "busy_ns": busy, "idle_ns": idle} for machine in machines))


HALF = {"solve": 10, "starved": 5}


@pytest.mark.parametrize("ranks, kind, gain, words", [
    ([(HALF, cpus(("2", 1, 5, 5)))] * 2, "placement", 5,
     ["rank 0 on a shares CPU 2 with rank 1.", "1 of its 4 CPUs", "--bind-to core"]),
    ([({"solve": 10, "starved": 7.5}, cpus((str(rank), 4, 10, 30), count=8)) for rank in (0, 1)],
     "placement", 7.5, ["4 busy threads that are bound to CPU 0", "slot:PE=4"]),
    ([(HALF, cpus(("0-3", 1, 5, 5)))] * 8, "placement", 5,
     ["8 busy ranks share 4 CPUs", "at most 4 ranks"]),
    ([({"solve": 2, "MPI_Send": 8, "starved": 5}, cpus(("0-3", 1, 5, 5)))] * 8, "placement", 5,
     ["8 busy ranks share 4 CPUs"]),
    ([(HALF, cpus(("0-3", 1, 2, 5), others=24))] * 8, "busy-machine", 5, ["60 % of the 4 CPUs"]),
    ([(HALF, cpus(("0-3", 4, 20, 20)))] * 2, "placement", 5,
     ["8 busy threads share 4 CPUs", "OMP_NUM_THREADS=2"]),
    ([(HALF, cpus((str(rank), 1, 5, 5), others=20)) for rank in (0, 1)], "busy-machine", 5,
     ["Other processes used 50 % of the 4 CPUs", "--exclusive"]),
    ([({"solve": 10}, cpus((str(rank), 1, 6, 0), stolen=8)) for rank in (0, 1)], "busy-machine", 4,
     ["The hypervisor took 20 %"]),
    ([(HALF, cpus(("0-3", 1, 5, 5)))] * 2, "busy-machine", 5, ["75 % idle", "quota"]),
], ids=["one CPU", "threads", "many ranks", "ranks that yield", "both", "many threads",
        "others", "hypervisor", "quota"])
def test_who_took_the_cpus(ranks, kind, gain, words):
    finding, = found(on_one_host(*ranks))
    assert (finding["kind"], finding["cost_ns"]) == (kind, pytest.approx(gain * S, rel=0.01))
    assert [word for word in words if word not in finding["text"] + finding["advice"]] == []


@pytest.mark.parametrize("ranks", [
    [({"nap": 5, "MPI_Barrier": 5, "starved": 3},
      cpus(("0-3", 1, 1, 3), runnable=(0.02, 0.8)))] * 16,
    [({"solve": 10}, cpus(("0", 1, 10, 0))),
     ({"solve": 4, "MPI_Recv": 6, "starved": 5}, cpus(("1", 1, 5, 5), others=5))],
], ids=["work that sleeps", "a rank with time to spare"])
def test_waiting_for_a_cpu_that_costs_nothing(ranks):
    assert not [finding for finding in found(on_one_host(*ranks))
                if finding["text"].startswith(("Busy machine", "Bad placement"))]


@pytest.mark.parametrize("runnable, expected", [(0.02, []), (1, ["placement"])])
def test_workers_that_spin_beside_blocked_work_lose_nothing(runnable, expected):
    directory = on_one_host(
        ({"solve": 10, "starved": 6 * runnable}, cpus(("0", 4, 10, 24), runnable=(runnable, 1))))
    edit_ranks(directory, lambda rank, names: rank["threads"].append(
        {"index": 1, "kind": "program", "worker": True, "paths": []}))
    assert [finding["kind"] for finding in found(directory)] == expected


def growing(mib, length=10 * S, sites=None, data=None, **more):
    archive = Archive(1)
    archive.metrics = ["resident_memory"]
    for i in range(101):
        archive.add(0, (i * length // 100, "Metric", 0, int(mib(i) * MIB)))
    directory = seconds({"solve": length / S / 2, "record": length / S / 2}, archive=archive)
    if sites is None:
        return directory
    return with_machine(directory, {**more, **slots(
        [{"kind": "memory", "stack": [name, "main"], "slots": [kept(i) * MIB for i in range(10)]}
         for name, kept in sites.items()], data or (lambda i: int(mib(10 * i) * MIB)))})


@pytest.mark.parametrize("mib, length, expected", [
    (lambda i: 100 + i, 10 * S, 1),
    (lambda i: 100 + i + 80 * (i % 3), 10 * S, 1),
    (lambda i: 100 + i if i < 97 else 50, 10 * S, 1),
    (lambda i: 100 + 3 * min(i, 77), 13 * S // 10, 0),
    (lambda i: 100 + min(i, 80), 3600 * S, 1),
    (lambda i: 100 + 500 * (i > 40) + 500 * (i > 90), 10 * S, 0),
    (lambda i: 100 + 20 * (i % 25), 10 * S, 0),
], ids=["steady", "beside temporaries", "freed at the end", "start-up", "for most of an hour",
        "phases", "phases that free"])
def test_what_is_growth(mib, length, expected):
    assert len(found(growing(mib, length))) == expected


def test_the_keeper_and_when_memory_runs_out():
    finding, = found(growing(
        lambda i: 600 + i, sites={"solve": lambda i: 500, "record": lambda i: 10 * i},
        memory_left={"bytes": 400 * MIB, "time_ns": 10 * S, "in": "cgroup"}))
    assert (finding["function"], finding["listing"]) == ("record", ["main > record"])
    assert "The cgroup's memory would run out about 50.0 s into the run." in finding["text"]


def test_no_function_is_named_for_a_small_part():
    finding, = found(growing(lambda i: 100 + i, sites={"record": lambda i: i}))
    assert finding["function"] is None and "no function's calls" in finding["evidence"]


def test_touching_what_was_reserved_is_no_growth():
    assert not found(growing(lambda i: 100 + i, sites={}, data=lambda i: 900 * MIB))


@pytest.mark.parametrize("seed", range(10))
def test_any_figures_are_survived(seed):
    rng = random.Random(seed)

    def spoil(value):
        if isinstance(value, dict):
            return {key: item if key in ("sites", "stack", "kind") else spoil(item)
                    for key, item in value.items()}
        if isinstance(value, list):
            return [spoil(item) for item in value]
        return rng.choice([value, value, value, 0, -1, 2**62, "9-0,x", None])

    machine = {**cpus(("0", 2, 5, 5)), **in_files("solve", [0.5] * 10), "busy_ns": S, "idle_ns": S}
    machine["sites"] = [spoil(site) for site in machine["sites"]]
    directory = with_machine(seconds(HALF, HALF), spoil(machine), spoil(machine))
    assert "Findings" in tracefit("report", directory).stdout
