"""The page leads with the findings, and each opens its case in the timeline."""
import concurrent.futures
import json
import pathlib
import signal

import pytest

from archives import Archive, write_run
from cases import recover
from harness import build, mpirun, run
from page import check_text, data_of, drawn_texts, make_page, table, view_range
from reports import json_report

MS, S = 10**6, 10**9


@pytest.fixture(scope="module")
def deaths(tmp_path_factory):
    """The page by the signal. The jobs run together, since each waits for its launcher."""
    program = build(pathlib.Path(__file__).with_name("dying_ring.c"), compiler="mpicc.openmpi")
    folder = tmp_path_factory.mktemp("deaths")

    def page_of(number):
        trace = folder / number.name
        recover(run(*mpirun(3), program, int(number), status=128 + number, output=trace,
                    OMPI_MCA_odls_base_sigkill_timeout=2))
        return number, make_page(trace, trace.with_suffix(".html"))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        return dict(pool.map(page_of, (signal.SIGSEGV, signal.SIGKILL)))


def test_a_crash_comes_first_with_its_rank_signal_and_stack(judge, deaths):
    file = deaths[signal.SIGSEGV]
    for scheme in "dark", "light":
        judge.prefer(scheme)
        judge.open(file)
        assert judge.each("main > :is(section, #figures)", "it.id")[0] == "findings"
        assert judge.each(".finding", "it.className")[0] == "finding ending"
        assert "✓" not in judge.text("#findings")
        headline = judge.text(".ending h3")
        assert "Rank 1" in headline and "SIGSEGV" in headline
        assert "lookup at dying_ring.c:12" in judge.text(".ending pre")
        judge.click(".ending .show")
        assert "rank 1 ended here" in drawn_texts(judge)
        check_text(judge)
    assert "disagree" not in judge.text("main")


def test_a_missing_rank_is_no_host_and_explains_the_missing_arrows(browser, deaths):
    browser.open(deaths[signal.SIGKILL])
    assert "Rank 1" in browser.text(".ending h3")
    assert data_of(deaths[signal.SIGKILL])["hostCount"] == 1
    assert "more host" not in browser.text("#whereabouts")
    assert browser.text(".figure small") == "2 of 3 ranks, 2 threads"
    assert "disagree" not in browser.text("main")
    assert "no arrows: they involve a missing rank" in browser.text("#losses")
    assert "What a missing rank sent is not known" in browser.text("#matrix-note")
    browser.click(".ending .show")
    assert "no calls of rank 1" in browser.text("#caption")


def test_a_hang_shows_who_waits_for_whom(judge):
    """From 40 s on rank 1 waits for rank 0, which has sent another tag and then waits for it."""
    archive = Archive(2)
    for rank in (0, 1):
        archive.call(rank, "relax", 0, 40 * S).call(rank, "MPI_Recv", 40 * S, 100 * S)
    profile = pathlib.Path(write_run([[{"relax": (40 * S, 1), "MPI_Recv": (60 * S, 1)}]] * 2,
                                     archive=archive, complete=False, state="snapshot"),
                           "profile.jsonl")
    lines = [json.loads(line) for line in profile.read_text().splitlines()]
    for rank, line in enumerate(lines[2:]):
        line["state"] = "snapshot"
        line["threads"][0]["stack"] = [{"name": "halo", "module": "/a", "file": "a.c", "line": 9}]
        line["waiting"] = {
            "time_ns": 100 * S, "quiet_ns": 60 * S,
            "communicators": [{"id": "0", "name": "MPI_COMM_WORLD", "members": [[0, 1, 1]]}],
            "calls": [{"thread": 0, "name": "MPI_Recv", "until": "all", "operations": [
                {"kind": "receive", "comm": 0, "peer": 1 - rank, "tag": 7}]}],
            "unreceived": [{"peer": 0, "count": 1, "comm": 0, "tag": 8, "first": True}] * rank}
    profile.write_text("".join(json.dumps(line) + "\n" for line in lines))
    judge.open(make_page())
    assert judge.each(".finding", "it.className") == ["finding ending"]
    assert "not received: 1 message from rank 0 to rank 1 (tag 8" in judge.text(".ending pre")
    judge.click(".ending .show")
    assert [text for text in drawn_texts(judge) if text.startswith(("wait", "cause"))] == [
        "wait of 60.0 s in MPI_Recv"]


@pytest.mark.parametrize("summary,look", [
    ({}, "healthy"), ({"complete": False, "state": "died"}, "ending"),
    ({"complete": False, "state": "snapshot"}, "remark")])
def test_only_a_finished_run_gets_a_tick(browser, summary, look):
    browser.open(make_page(write_run([[{"work": (S, 1)}]], **summary)))
    assert browser.each(".finding", "it.className") == [f"finding {look}"]
    assert ("✓" in browser.text("#findings")) == (look == "healthy")


def one_late_rank(ranks, late, steps):
    """In each second `late` computes for 900 ms, and the others for 300."""
    archive = Archive(ranks)
    for rank in range(ranks):
        for now in range(0, steps * S, S):
            done = now + (900 if rank == late else 300) * MS
            archive.call(rank, "assemble", now, now + 200 * MS)
            archive.call(rank, "relax", now + 200 * MS, done)
            archive.collective(rank, done, now + 901 * MS, "allreduce")
    return archive


@pytest.fixture(scope="module")
def imbalance(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imbalance")
    trace = one_late_rank(40, 33, 6).write(str(folder / "trace"))
    return make_page(trace, folder / "report.html"), json_report(trace)


def test_a_finding_opens_its_cause_and_wait(judge, imbalance):
    file, _ = imbalance
    [finding] = data_of(file)["findings"]
    judge.prefer("dark")
    judge.open(file)
    judge.tab_to(".finding .show")
    judge.press("Enter")
    waiter = finding["wait"]["rank"]
    assert f"The cause is on rank 33; the wait on rank {waiter}." in judge.text("#caption")
    assert {"cause: relax", "wait of 600 ms in MPI_Allreduce", "rank 32", "rank 33", "rank 34",
            f"rank {waiter}"} <= set(drawn_texts(judge))
    assert judge.each("#lanes", "it.scrollHeight <= it.clientHeight && "
                                "it.getBoundingClientRect().bottom <= innerHeight") == [True]
    assert view_range(judge) != "0 to 5.90 s"
    judge.press("ArrowDown")
    assert judge.text("#timeline .selected").startswith("relax · Duration: 700 ms")
    check_text(judge)
    judge.click("#all-ranks")
    judge.click("#close-finding")
    assert "rank 0" in drawn_texts(judge) and "cause: relax" not in drawn_texts(judge)


def test_a_finding_without_a_case_opens_its_ranks_and_its_time(browser):
    def interval(rank, number):
        work = 3 * S if rank == 17 and number >= 20 else S
        steps = 90 if number < 20 else 30
        return {"work": (work * steps / 90, steps), "MPI_Wait": (S - work * steps / 90, steps)}

    archive = Archive(30)
    for rank in range(30):
        archive.call(rank, "main", 0, 40 * S)
    browser.open(make_page(write_run([[interval(rank, number) for number in range(40)]
                                      for rank in range(30)], archive=archive)))
    assert browser.text(".finding h3").startswith("Slowdown from 20")
    browser.click(".finding .show")
    seconds = [float(word) for word in view_range(browser).split()[::3]]
    assert seconds == pytest.approx([15, 40], abs=1)
    assert browser.each("#timeline input", "it.value") == ["work", "16-18"]


def test_a_transfer_opens_one_of_its_calls(browser):
    archive = Archive(2)
    for now in range(0, 20 * S, S):
        for rank in (0, 1):
            archive.call(rank, "work", now, now + 200 * MS)
            archive.call(rank, "exchange", now + 200 * MS, now + S,
                         (now + 200 * MS, "Enter", "MPI_Sendrecv"),
                         (now + 200 * MS, "MpiSend", 1 - rank, 0, 0, 1 << 30),
                         (now + S, "MpiRecv", 1 - rank, 0, 0, 1 << 30),
                         (now + S, "Leave", "MPI_Sendrecv"))
    browser.open(make_page(archive.write()))
    assert "exchange" in browser.text(".finding h3")
    browser.click(".finding .show")
    assert view_range(browser) == "9.40 s to 11.80 s"


def test_lost_time_is_that_of_the_report(browser, imbalance):
    file, report = imbalance
    lost = report["lost_time"]
    browser.open(file)
    widths = browser.each("#lost-job .spent i", "it.clientWidth / it.parentElement.clientWidth")
    assert widths == pytest.approx([ns / lost["rated_ns"] for ns in lost["job"].values()
                                    if ns > lost["rated_ns"] / 2000], abs=0.005)
    rows = table(browser, "#lost-ranks")
    assert [row[0] for row in rows[-4:]] == ["ranks 36-38", "rank 39", "busiest: rank 33",
                                             "idlest: rank 0"]
    assert table(browser, "#lost-causes")[0] == [
        "relax", "≈ 3.51 s", "0%", "in MPI_Allreduce, for rank 33"]
    assert table(browser, "#lost-critical")[0] == ["relax", "≈ 4.20 s", "≈ 690 ms"]

    browser.tab_to("#lost-ranks tbody tr")
    assert "waiting in collectives: ≈ 3.60 s" in browser.text("#lost .selected")
    browser.press("End", "ArrowUp", "Enter")
    assert browser.each("#rank-filter", "it.value") == ["33"]
    browser.click("#lost-causes tbody tr")
    assert [row[0] for row in table(browser)] == ["relax"]
