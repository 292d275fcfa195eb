"""Lost time, its causes and the critical path, in simulated runs whose times are exact."""
import json
import pathlib
import random

import pytest

from archives import WORLD, Archive, window, write_run
from harness import tracefit
from reports import json_report

US, MS, S = 10**3, 10**6, 10**9


class Run:
    """Each rank has a clock, and a message takes `latency`. Outside `kept`, the timeline has no
    events, as if they had been dropped."""

    def __init__(self, ranks, latency=US):
        self.archive, self.latency, self.kept = Archive(ranks, creator="Score-P 8.4"), latency, True
        self.ranks, self.now, self.totals = range(ranks), [0] * ranks, [{} for _ in range(ranks)]
        self.waited = 0

    def call(self, rank, name, end, *inside):
        ns, calls = self.totals[rank].get(name, (0, 0))
        self.totals[rank][name] = ns + end - self.now[rank], calls + 1
        if self.kept:
            self.archive.call(rank, name, self.now[rank], end, *inside)
        self.now[rank] = end

    def work(self, rank, name, ns):
        self.call(rank, name, self.now[rank] + ns)

    def send(self, rank, peer, size=8):
        sent = self.now[rank]
        self.call(rank, "MPI_Send", sent + 1, (sent, "MpiSend", peer, WORLD, 0, size))
        return rank, sent, size

    def receive(self, rank, message):
        peer, sent, size = message
        self.waited += max(0, sent - self.now[rank])
        end = max(sent, self.now[rank]) + self.latency
        self.call(rank, "MPI_Recv", end, (end, "MpiRecv", peer, WORLD, 0, size))

    def barrier(self):
        last = max(self.now)
        for rank in self.ranks:
            self.waited += last - self.now[rank]
            self.call(rank, "MPI_Barrier", last + self.latency,
                      (self.now[rank], "MpiCollectiveBegin"),
                      (last + self.latency, "MpiCollectiveEnd", 0, WORLD, 0xFFFFFFFF, 0, 0))

    def halo(self):
        pairs = [(rank, peer) for rank in self.ranks for peer in (rank - 1, rank + 1)
                 if peer in self.ranks]
        for peer, message in [(peer, self.send(rank, peer)) for rank, peer in pairs]:
            self.receive(peer, message)

    def report(self, *options):
        """As of a trace from Score-P."""
        return json_report(self.archive.write(), *options)

    def reduced(self, windows, stream="collective"):
        return json_report(write_run(
            [[totals] for totals in self.totals], archive=self.archive, windows=windows,
            reductions=[{"strategy": "duration", "stream": stream, "one_in": 16}]))


def steps(run, count, times, meet):
    """times(rank, step) is that of `relax`. `pack` comes after it, and is the same on all ranks."""
    for step in range(count):
        for rank in run.ranks:
            run.work(rank, "relax", times(rank, step))
            run.work(rank, "pack", 10 * MS)
        meet(run)
    return run


def first(report, *fields):
    return [report["findings"][0][field] for field in fields]


def causes(report):
    return {cause["path"][0]: cause for cause in report["waits"]["causes"]}


def test_the_cause_is_what_took_longer_and_not_what_ran_during_the_wait():
    report = steps(Run(4), 50, lambda rank, step: (12 if rank == 1 else 4) * MS,
                   Run.barrier).report()
    assert first(report, "kind", "function", "file", "ranks", "waits_in", "cost_ns") == [
        "imbalance", "relax", "app.c", [1], "MPI_Barrier", 300 * MS]
    assert list(causes(report)) == ["relax"] and len(report["findings"]) == 1
    cause, wait = first(report, "cause", "wait")
    assert (cause["rank"], cause["to_ns"]) == (1, wait["to_ns"])
    assert wait["to_ns"] - wait["from_ns"] == 8 * MS


def test_waiting_is_followed_through_the_neighbours():
    report = steps(Run(12), 100, lambda rank, step: (9 if rank == 0 else 4) * MS, Run.halo).report()
    relax = causes(report)["relax"]
    assert relax["rank"] == 0 and relax["indirect_ns"] > 0.85 * relax["waiting_ns"]
    assert relax["waiting_ns"] == \
        pytest.approx(report["lost_time"]["job"]["late_sender_ns"], rel=0.01)
    assert report["lost_time"]["ranks"][0]["critical_ns"] > 0.99 * report["lost_time"]["rated_ns"]


def test_imbalance_that_moves_gains_what_even_work_would():
    moving = steps(Run(4), 40, lambda rank, step: (20 if rank == step % 4 else 4) * MS, Run.barrier)
    even = steps(Run(4), 40, lambda rank, step: 8 * MS, Run.barrier)
    report = moving.report()
    assert report["efficiency"]["mpi_load_balance"] == pytest.approx(1)
    assert first(report, "kind", "function") == ["imbalance", "relax"]
    assert first(report, "cost_ns") == [pytest.approx(max(moving.now) - max(even.now), rel=1e-3)]
    path = report["waits"]["critical_path"][0]
    assert (path["path"], path["critical_ns"], path["mean_ns"]) == (["relax"], 800 * MS, 320 * MS)
    text = " ".join(tracefit("report", "--waits", "trace").stdout.split())
    assert "useful work 60 %, waiting in collectives ~40 %" in text
    assert "~800 ms 66.7 % ~320 ms relax" in text and "MPI_Barrier relax" in text


def test_an_excess_that_many_callees_share_names_their_caller():
    run = Run(2)
    for _ in range(20):
        for rank in run.ranks:
            run.archive.add(rank, (run.now[rank], "Enter", "forces"))
            for part in range(8):
                run.work(rank, f"part{part}", (1 + 4 * rank) * MS)
            run.archive.add(rank, (run.now[rank], "Leave", "forces"))
            run.work(rank, "integrate", 10 * MS)
        run.barrier()
    assert first(run.report(), "function", "cost_ns") == ["forces", 320 * MS]


def test_a_call_with_several_requests_waits_once():
    archive = Archive(3)
    for now in range(0, S, 100 * MS):
        archive.add(0, (now, "MpiIrecvRequest", 1), (now, "MpiIrecvRequest", 2))
        archive.call(0, "MPI_Waitall", now + 10 * MS, now + 100 * MS,
                     (now + 98 * MS, "MpiIrecv", 1, WORLD, 0, 8, 1),
                     (now + 99 * MS, "MpiIrecv", 2, WORLD, 0, 8, 2))
        archive.send(1, now + 50 * MS, 0).send(2, now + 70 * MS, 0)
    report = json_report(archive.write())
    spent = report["lost_time"]["ranks"][0]["spent"]
    assert (spent["late_sender_ns"], spent["transfer_ns"]) == (600 * MS, 300 * MS)
    assert {cause["rank"] for cause in report["waits"]["causes"]} == {2}


@pytest.mark.parametrize("size, count, words", [(8, 2000, "Many small messages"),
                                                (8 << 20, 20, "Large transfers")])
def test_transfers_name_their_caller(size, count, words):
    run = Run(2, latency=400 * MS // count)
    for _ in range(count):
        for rank in run.ranks:
            run.work(rank, "solve", 600 * MS // count)
            run.archive.add(rank, (run.now[rank], "Enter", "exchange"))
        for rank, message in [(1 - rank, run.send(rank, 1 - rank, size)) for rank in run.ranks]:
            run.receive(rank, message)
            run.archive.add(rank, (run.now[rank], "Leave", "exchange"))
    only, = run.report()["findings"]
    assert (only["kind"], only["function"]) == ("transfer", "exchange") and words in only["text"]
    assert only["cost_ns"] == pytest.approx(400 * MS, rel=0.01)


@pytest.mark.parametrize("work_starves, kind", [(False, "transfer"), (True, "busy-machine")])
def test_many_messages_on_too_few_cpus(work_starves, kind):
    run = Run(2, latency=100 * US)
    for _ in range(5000):
        for rank in run.ranks:
            run.work(rank, "solve", 90 * US)
        run.halo()
    directory = write_run([[{**totals, "starved": 500 * MS}] for totals in run.totals],
                          archive=run.archive)
    profile = pathlib.Path(directory) / "profile.jsonl"
    lines = [json.loads(line) for line in profile.read_text().splitlines()]
    for rank in lines[2:]:
        rank["machine"] = {"seen_useful_ns": [0, S] if work_starves else [S, 0],
                           "seen_waiting_ns": [0, S]}
    profile.write_text("\n".join(map(json.dumps, lines)))
    assert first(json_report(directory), "kind") == [kind]


def test_ranks_that_all_poll_wait_for_nobody():
    run = Run(2)
    for step in range(20):
        for rank in run.ranks:
            run.archive.add(rank, (run.now[rank], "Enter", "update"))
            run.work(rank, "MPI_Testany", 20 * MS)
            run.work(rank, "apply", (20 + rank) * MS)
            run.archive.add(rank, (run.now[rank], "Leave", "update"))
        run.barrier()
    only, = run.report()["findings"]
    assert only["text"].startswith("Polling: update") and only["cost_ns"] == \
        pytest.approx(400 * MS, rel=0.01)


def test_waits_for_ranks_that_are_left_out_are_no_transfer():
    run = steps(Run(3), 50, lambda rank, step: (20 if rank == 2 else 4) * MS, Run.barrier)
    only, = run.report("--ranks", "0-1")["findings"]
    assert only["kind"] == "unexplained" and "ranks that this report lacks" in only["advice"]


def test_a_slower_rank_is_told_from_a_slower_function():
    ranks = [[{"kernel": (400 * MS * slower, 9), "other": (600 * MS * slower, 9),
               "MPI_Barrier": ((1.5 - slower) * S, 9)}] for slower in (1.5, 1, 1, 1)]
    only, = json_report(write_run(ranks))["findings"]
    assert "its CPU is slower" in only["advice"] and only["cost_ns"] == 375 * MS


def test_a_run_that_loses_much_of_little_is_not_called_healthy():
    steps(Run(2), 2, lambda rank, step: 20 * MS * rank, Run.barrier).archive.write()
    assert "None: the run is too short to judge." in tracefit("report", "trace").stdout


@pytest.mark.parametrize("seed", range(8))
def test_the_accounts_of_any_run_add_up(seed):
    rng = random.Random(seed)
    run = Run(rng.randint(2, 9), latency=rng.choice([1, US, MS]))
    for _ in range(300):
        rank, peer = rng.sample(run.ranks, 2)
        run.work(rank, rng.choice("abc"), rng.randint(1, 9 * MS))
        if rng.random() < 0.7:
            run.receive(peer, run.send(rank, peer))
        elif rng.random() < 0.2:
            rng.choice([run.barrier, run.halo])()
    run.barrier()
    report = run.report()
    lost, waits = report["lost_time"], report["waits"]
    for spent in lost["job"], *(rank["spent"] for rank in lost["ranks"]):
        assert sum(spent.values()) == pytest.approx(lost["rated_ns"], abs=20)
    waited = run.waited / len(run.ranks)
    assert lost["job"]["late_sender_ns"] + lost["job"]["collective_ns"] == \
        pytest.approx(waited, abs=20)
    assert sum(cause["waiting_ns"] for cause in waits["causes"]) == pytest.approx(waited, rel=0.01)
    assert sum(path["critical_ns"] for path in waits["critical_path"]) == \
        pytest.approx(max(run.now), rel=0.01)


def in_windows(times, typical, slow=(), ranks=4):
    """Of 4,000 steps, the timeline has three for each typical window, and the slow ones."""
    run, windows = Run(4), []
    for step in range(4000):
        start = max(run.now)
        run.kept = step in slow or any(step - back in typical for back in range(3))
        steps(run, 1, lambda rank, _: times(rank, step), Run.barrier)
        if step in slow:
            windows.append(window(start, max(run.now), ranks=4, slowest_ns=S, usual_ns=MS))
        elif step in typical:
            windows.append(window(start, None, 3, ranks=ranks))
        elif run.kept:
            windows[-1]["to_ns"] = max(run.now)
    return run, run.reduced(windows)


def moving(rank, step):
    return (20 if rank == step % 4 else 4) * MS


def test_windows_stand_for_the_whole_run():
    run, report = in_windows(moving, range(10, 4000, 201))
    assert first(report, "function", "cost_ns") == ["relax", pytest.approx(48 * S, rel=0.02)]
    assert report["lost_time"]["job"]["collective_ns"] == pytest.approx(run.waited / 4, rel=0.01)


def test_slow_steps_stand_only_for_themselves():
    slow = 1000, 2001, 3002
    _, report = in_windows(lambda rank, step: 4 * MS + S * (step in slow and rank == step % 4),
                           range(10, 4000, 201), slow)
    assert causes(report)["relax"]["waiting_ns"] == pytest.approx(2.25 * S, rel=0.02)
    assert "imbalance" not in [finding["kind"] for finding in report["findings"]]


def test_without_a_step_in_full_the_loss_is_still_said():
    _, report = in_windows(moving, range(10, 4000, 201), ranks=3)
    only, = report["findings"]
    assert only["kind"] == "unexplained" and only["text"].startswith("40 % of the run was lost")
    assert only["waits_in"] == "MPI_Barrier" and "TRACEFIT_BUFFER_SIZE" in only["advice"]
