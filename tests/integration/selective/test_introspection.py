"""What a rule does at its limit."""
import json
import os
import pathlib
import shutil
import signal
import sys

import pytest

from controlled import CONTROLLED, config, eventually, leaves, names, stderr, steps
from harness import ROOT, TRACEFIT, Trace, build, record, run

HERE = pathlib.Path(__file__).parent


def script(text):
    pathlib.Path("script.py").write_text("import json, os, sys, time\n" + text)
    return f"script = {sys.executable} script.py"


def test_each_cycle_takes_a_snapshot():
    steps(9, level="count", rules="[region step]\nskip = 2\nlimit = 1\ncycles = 2\nsnapshot = yes")
    assert sorted(path.name for path in pathlib.Path("trace").glob("snapshot*")) == [
        "snapshot-step-1", "snapshot-step-2"]
    assert leaves(Trace("trace/snapshot-step-1")) == [3]
    assert leaves(Trace("trace/snapshot-step-2")) == [3, 6]


def test_the_script_gets_its_words_and_a_clean_start():
    line = script("""
status = dict(line.split(":") for line in open("/proc/self/status") if line.count(":") == 1)
json.dump({"words": sys.argv[1:], "variables": dict(os.environ), "input": sys.stdin.read(),
           "blocked": int(status["SigBlk"], 16), "files": os.listdir(sys.argv[-1])},
          open("seen", "w"))
print("from the script")""")
    rules = config(f"[region step]\nlimit = 1\n{line} 'two words' -h $HOME >out\n")
    result = run(TRACEFIT, "run", "--", build(CONTROLLED / "steps.c"), 3, config=rules,
                 output="trace")
    seen = json.loads(pathlib.Path("seen").read_text())
    assert seen["words"] == ["two words", "-h", "$HOME", ">out",
                             os.path.abspath("trace/snapshot-step-1")]
    assert [name for name in seen["variables"] if name.startswith(("TRACEFIT", "LD_PRELOAD"))] == [
        "TRACEFIT_CONFIG"]
    assert "summary.json" in seen["files"] and seen["input"] == "" and seen["blocked"] == 0
    assert result.stdout == "6\n" and "from the script" in result.stderr


@pytest.mark.parametrize("line, said, noted", [
    ("script = false", "failed with status 1", "its script failed"),
    ("script = ./missing", "No such file", "its script failed"),
    ("script = sleep 1000\nsnapshot = no\nscript_timeout = 50ms", "was ended", "took too long")])
def test_a_bad_script_does_not_take_the_job_with_it(line, said, noted):
    trace = steps(3, rules=f"[region step]\nlimit = 1\nreload = yes\n{line}")
    assert trace.result.stdout == "6\n" and said in trace.result.stderr
    assert any(noted in text for text in trace.summary["warnings"])
    assert leaves(trace) == [1, 2, 3]


def test_the_program_goes_on_and_never_sees_the_script(puppet):
    line = script("open('begun', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
                  "open('ended', 'w')")
    program = puppet(config=config(f"[region step]\nlimit = 1\ncycles = 2\n{line}"))
    program.do(f"handle {signal.SIGCHLD:d}", "chdir /", "step 1")
    eventually(pathlib.Path("begun").exists)
    assert program.do("wait") == 1
    pathlib.Path("go").touch()
    program.do("step 2")
    assert pathlib.Path("ended").exists()
    assert (program.do("wait"), program.do("signals")) == (1, 0)
    program.finish()


@pytest.mark.parametrize("way", ["signal", "resume"])
def test_a_pause_lasts_until_it_is_ended(puppet, way):
    program = puppet(level="count",
                     config=config("[region step]\nlimit = 1\npause = signal\nreload = yes"))
    program.tell("step 1")
    eventually(lambda: "paused by the rule for step" in stderr())
    assert "paused" in program.ctl("status").stdout
    config("[region step]\nfull = 3")
    if way == "signal":
        os.kill(program.pid, signal.SIGUSR1)
    else:
        program.ctl("resume")
    program.answer()
    program.do("step 2", "step 3")
    assert leaves(program.finish()) == [1, 3]


def test_the_signal_ends_a_pause_unless_the_program_has_kept_it(puppet):
    program = puppet(control="no",
                     config=config("[region step]\nlimit = 1\ncycles = 2\npause = signal"))
    program.do(f"borrow {signal.SIGUSR1:d}")
    program.tell("step 1")
    eventually(lambda: f"to go on: kill -{signal.SIGUSR1:d} {program.pid}" in stderr())
    os.kill(program.pid, signal.SIGUSR1)
    program.answer()
    program.do(f"handle {signal.SIGUSR1:d}", "step 2")
    assert "does not pause" in stderr()
    program.finish()


def test_a_timed_pause_lies_between_two_invocations():
    trace = steps(2, rules="[region step]\nlimit = 1\npause = 100ms")
    first, second = [call for call in trace.calls() if call[0][-1] == "step"]
    assert second[1] - first[2] >= 99e6


def test_a_pause_that_nothing_could_end_is_left_out():
    trace = steps(2, control="no", reload_signal="off",
                  rules="[region step]\nlimit = 1\npause = signal")
    assert "does not pause" in trace.result.stderr


def test_an_unchanged_rule_keeps_its_count_across_its_reloads():
    trace = steps(9, level="count",
                  rules="[region step]\nskip = 1\nlimit = 1\ncycles = 3\nreload = yes")
    assert leaves(trace) == [2, 4, 6]


def test_actions_change_no_register():
    flags = ["-mavx"] if " avx " in pathlib.Path("/proc/cpuinfo").read_text() else ["-w"]
    rule = "skip = 1\nlimit = 1\nscript = true\nreload = yes\n"
    trace = record(build(HERE / "registers.c", *flags), level="off",
                   config=config(f"[region scale]\n{rule}[region third]\n{rule}"))
    assert trace.result.stdout == run(build(HERE / "registers.c", *flags, traced=False)).stdout
    assert trace.tree() == "scale\nthird\n"


def test_the_example_tunes_its_own_tracing():
    for name in "tune.py", "tune.ini":
        shutil.copy(ROOT / "examples" / "tuning" / name, name)
    trace = record(build(ROOT / "examples" / "tuning" / "phases.c", "-lm"), config="tune.ini")
    assert "[region \"relax\"]" in pathlib.Path("tune.ini").read_text()
    assert names(trace)["relax"] == 2 and names(trace)["relax_row"] == 2 * 254
    assert "mix" not in names(trace)
    assert trace.functions["relax"]["calls"] == 200
