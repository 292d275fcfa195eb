"""Real ranks that get stuck, in some of the ways to trace them. tests/matrix has the others."""
import pytest
import stuck

OPEN_MPI, SMALL_MPICH, RUN_MPICH, SMALL_RUN = (stuck.WAYS[i] for i in (0, 3, 5, 6))
TRIALS = [(stuck.check_planted, "wrong_tag", SMALL_RUN),
          (stuck.check_planted, "empty_pipe", OPEN_MPI),
          (stuck.check_planted, "all_send", RUN_MPICH),
          (stuck.check_planted, "skipped", OPEN_MPI),
          (stuck.check_planted, "two_orders", SMALL_MPICH),
          (stuck.check_healthy, "wrong_tag", OPEN_MPI)]


@pytest.fixture(scope="module")
def checks(request):
    return stuck.check_together(stuck.chosen(request), len(TRIALS))


@pytest.mark.parametrize("trial", TRIALS, ids=stuck.name_of)
def test_diagnose_and_the_report_agree_on_the_cause(checks, trial):
    checks[trial].result()
