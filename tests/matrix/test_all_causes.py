"""The planted causes, in the ways that `tools/dev test` leaves out."""
import pytest
import suite


@pytest.fixture(scope="module")
def runs(request):
    return suite.run_all(suite.chosen(request))


@pytest.mark.parametrize("trial", suite.trials([1, 2, 3]), ids=suite.name_of)
def test_cause(runs, trial):
    suite.verify(trial, runs[trial])
