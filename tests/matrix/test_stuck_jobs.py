"""Each fault of tests/programs/stuck, and some healthy twins. The ways to trace them take turns.

STUCK_TURNS=8 runs every fault and twin in every way."""
import os

import pytest
import stuck

TURNS = int(os.environ.get("STUCK_TURNS", 0))
TWINS = "all_poll", "endless_loop", "both_receive", "openmp_locks"
TRIALS = [(check, name, stuck.WAYS[(number + turn) % len(stuck.WAYS)])
          for number, name in enumerate(stuck.FAULTS) for turn in range(max(TURNS, 1))
          for check in (stuck.check_planted, stuck.check_healthy)
          if TURNS or check is stuck.check_planted or name in TWINS]


@pytest.fixture(scope="module")
def checks(request):
    return stuck.check_together(stuck.chosen(request))


@pytest.mark.parametrize("trial", TRIALS, ids=stuck.name_of)
def test_diagnose_and_the_report_agree_on_the_cause(checks, trial):
    checks[trial].result()
