"""tracefit ctl, and the reload signal."""
import os
import pathlib
import re
import signal
import socket
import subprocess
import sys

import pytest

from controlled import BURST, CONTROLLED, Puppet, config, eventually, leaves, levels, names, stderr
from harness import build, tracefit


def socket_name(pid):
    return f"tracefit.{pid}.{os.stat('/proc/self/ns/pid').st_ino}"


def test_status_and_backtrace(puppet):
    program = puppet()
    program.do("step 40", "begin odd\tname\\", "spin")
    eventually(lambda: program.do("sum") > 100)
    status = program.ctl("status").stdout
    assert re.search(r"level +full", status) and "2 threads" in status and "of 2" in status
    assert str(pathlib.Path("trace").resolve()) in status
    main, other = program.ctl("backtrace").stdout.split("thread ")[1:]
    assert re.search(r"#0 .* odd\\x09name\\\n +#1 .* serve  at .*puppet.c:\d+\n +#2 .* main", main)
    assert " spin " in other
    assert not pathlib.Path("trace").exists()


def test_an_idle_openmp_worker_is_in_no_call(start):
    program = Puppet(start(build(CONTROLLED / "puppet.c", "-fopenmp")))
    assert program.do("team 3", "sum") == 6
    main, worker = program.ctl("backtrace").stdout.split("thread ")[1:]
    assert " serve " in main and "#0" not in worker


def test_the_level_changes_while_it_runs(puppet):
    program = puppet(level="off")
    assert program.do("step 1", "patched") == 0
    assert "unpatched" in program.ctl("status").stdout
    for number, level in enumerate(["FULL", "count", "off", "full"], 2):
        program.ctl("level", level)
        assert program.do(f"step {number}", "patched") == (0 if level == "off" else 2)
    trace = program.finish()
    assert leaves(trace) == [2, 5]
    assert trace.functions["leaf"]["calls"] == 10
    assert levels(trace) == ["off", "full", "count", "off", "full"]


def test_calls_that_are_open_when_recording_stops_still_end(puppet):
    program = puppet()
    program.do("step 1")
    program.ctl("level", "off")
    program.do("step 2")
    assert program.finish().tree() == "main\n  serve\n    step\n      leaf\n"


def test_a_snapshot_is_the_run_so_far(puppet):
    program = puppet()
    program.do("step 1", "step 2")
    first = program.snapshot()
    program.do("step 3")
    second = program.snapshot()
    assert (leaves(first), leaves(second)) == ([1, 2], [1, 2, 3])
    assert first.summary["state"] == "snapshot" and not first.summary["complete"]
    assert not list(first.directory.glob("rank-*"))
    trace = program.finish()
    assert trace.summary["complete"] and leaves(trace) == [1, 2, 3]


def test_a_snapshot_holds_the_burst_under_way(puppet):
    program = puppet(level="burst", burst_threshold="1us")
    program.do("step 1")
    assert names(program.snapshot()) == {BURST: 1}


def test_snapshots_are_sound_while_threads_record_and_reduce(puppet):
    program = puppet(buffer_size="256K")
    program.do("spin", "spin")
    seen = 0
    for _ in range(4):
        trace = program.snapshot()
        assert trace.summary["warnings"] == []
        assert trace.summary["calls_seen"] > seen
        seen = trace.summary["calls_seen"]
    assert trace.summary["resolution_ns"] > 0
    paths = {path for location in trace.events for path, _, _ in trace.calls(location)}
    assert paths <= {("main",), ("main", "serve"), ("spin",), ("spin", "step"),
                     ("spin", "step", "leaf")}
    program.finish()


def test_a_snapshot_has_the_tables_that_lie_in_bins(puppet):
    program = puppet(buffer_size="1M", table_share="1%")
    for outer in range(30):
        program.do(f"begin outer{outer}")
        for inner in range(10):
            program.do(f"begin inner{inner}", "step 1", f"end inner{inner}")
        program.do(f"end outer{outer}")
    trace = program.snapshot()
    assert trace.summary["warnings"] == []
    assert trace.functions["leaf"]["calls"] == names(trace)["leaf"] == 300


def test_a_snapshot_that_cannot_be_written_harms_nothing(puppet):
    program = puppet("prlimit", "--fsize=65536")
    program.do("step 1")
    assert "File too large" in program.ctl("snapshot", status=1).stderr
    assert not list(pathlib.Path("trace").glob("snapshot*"))
    assert leaves(program.finish()) == [1]


def test_reload_takes_new_rules_and_refuses_a_broken_file(puppet):
    program = puppet(config=config("[settings]\nlevel = count"))
    program.do("chdir /", "step 1", "step 2")
    config("[settings]\nlevel = count\n[region step]\nfull = 4, 6")
    program.ctl("reload")
    program.do("step 3", "step 4")
    config("[settings]\nlevel = full\n[region step]\nfull = banana")
    assert "rules.ini:4" in program.ctl("reload", status=1).stderr
    program.do("step 5", "step 6")
    config("[settings]\nlevel = count\nbuffer_size = 8M\nquiet = yes\n[region step]\nlimit = 1")
    program.ctl("reload")
    program.do("step 7", "step 8")
    trace = program.finish()
    assert leaves(trace) == [4, 6, 7]
    assert any("are ignored" in text for text in trace.summary["warnings"])


def test_a_reload_ends_the_throttling_of_what_it_gives_a_rule(puppet):
    program = puppet(config=config(""), level="count", throttle_calls=100, throttle_below="1s")
    # Its entry may call a counter.
    eventually(lambda: program.do("step 1000", "patched") < 2)
    config("[region leaf]\nlimit = 7")
    program.ctl("reload")
    program.do("step 10")
    assert names(program.finish())["leaf"] == 7


@pytest.mark.parametrize("name", ["USR1", "HUP"])
def test_the_signal_reloads(puppet, name):
    chosen = {} if name == "USR1" else {"reload_signal": name}
    program = puppet("env", "--default-signal=HUP", config=config("[settings]\nlevel = off"),
                     **chosen)
    config("[settings]\nlevel = nonsense")
    os.kill(program.pid, signal.Signals["SIG" + name])
    eventually(lambda: "rules.ini:2" in stderr())
    program.do("step 1")
    config("[settings]\nlevel = full")
    os.kill(program.pid, signal.Signals["SIG" + name])
    eventually(lambda: "reloaded" in stderr())
    program.do("step 2")
    trace = program.finish()
    assert leaves(trace) == [2]
    assert any("old settings stay" in text for text in trace.summary["warnings"])


def test_a_program_that_uses_the_signal_keeps_it(puppet):
    program = puppet(config=config(""))
    program.do(f"handle {signal.SIGUSR1:d}")
    config("[settings]\nlevel = off")
    os.kill(program.pid, signal.SIGUSR1)
    eventually(lambda: program.do("signals") == 1)
    assert re.search(r"level +full", program.ctl("status").stdout)


def test_the_socket_stays_out_of_the_programs_way(puppet):
    program = puppet()
    assert program.do("fork") == 0
    eventually(lambda: program.do("take") == 997)
    assert "puppet" in program.ctl("status").stdout
    assert program.do("taken") == 997
    program.finish()
    assert socket_name(program.pid) not in pathlib.Path("/proc/net/unix").read_text()


STRANGER = """
import os, socket, sys
if os.geteuid() == 0:
    os.setuid(65534)
with socket.socket(socket.AF_UNIX) as client:
    client.connect("\\0" + sys.argv[1])
    try:
        client.send(b"level off\\n")
    except BrokenPipeError:
        pass
    print(client.recv(100).decode())
"""


def test_another_user_is_refused(puppet):
    """Only root can become another user. Else the program is told that it belongs to one."""
    disguise = ["strace", "-D", "-f", "-o", os.devnull,
                f"--inject=geteuid:retval={os.geteuid() + 1}"]
    program = puppet(*disguise) if os.geteuid() else puppet()
    reply = subprocess.check_output([sys.executable, "-c", STRANGER, socket_name(program.pid)],
                                    text=True, timeout=60)
    assert "only its owner" in reply
    assert program.do("level") == 4


def test_the_tool_checks_who_answers(puppet):
    program = puppet(control="no")
    assert "not being traced" in program.ctl("status", status=1).stderr
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind("\0" + socket_name(program.pid))
        impostor.listen()
        assert "another process has taken" in program.ctl("status", status=1).stderr


def test_bad_requests_harm_nothing(puppet):
    program = puppet()
    for request in b"", b"x" * 5000, b"level\n", b"snapshot ../up\n", b"snapshot snapshot-/..\n":
        with socket.socket(socket.AF_UNIX) as client:
            client.connect("\0" + socket_name(program.pid))
            client.send(request)
    assert "without TRACEFIT_CONFIG" in program.ctl("reload", status=1).stderr
    assert sorted(os.listdir()) == ["stderr"]


@pytest.mark.parametrize("words, status, cause", [
    ([], 2, "process id"), (["x", "status"], 2, "not a process id"), (["0", "status"], 2, "'0'"),
    (["99999999", "dance"], 2, "dance"), (["99999999", "level"], 2, "forceoff"),
    (["99999999", "level", "loud"], 2, "loud"), (["99999999", "status", "now"], 2, "no argument"),
    (["99999999", "snapshot", "--wait", "3"], 2, "unit"),
    (["99999999", "status"], 1, "no process")])
def test_wrong_use_gets_one_line(words, status, cause):
    result = tracefit("ctl", *words, status=status)
    assert cause in result.stderr and result.stderr.count("\n") == 1
