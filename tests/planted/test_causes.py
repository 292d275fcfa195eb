"""The first finding names the planted cause, and the healthy twin has none."""
import pytest
import suite


@pytest.fixture(scope="module")
def runs(request):
    return suite.run_all(suite.chosen(request))


@pytest.mark.parametrize("trial", suite.trials([0]), ids=suite.name_of)
def test_cause(runs, trial):
    suite.verify(trial, runs[trial])
