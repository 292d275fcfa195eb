"""How jobs end, in two of the ways that `tools/dev test` leaves out."""
import crashes
import pytest


@pytest.fixture(scope="module")
def runs(request):
    return crashes.run_all(request)


@pytest.mark.parametrize("trial", crashes.trials([1, 2]), ids=crashes.name_of)
def test_death(runs, trial):
    crashes.judge(trial[0], *runs[trial].result())
