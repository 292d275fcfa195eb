"""Random programs compute the same when traced, and their counts are true."""
import pytest
from harness import CLANG, CLANGXX
from trial import seeds, try_seed


@pytest.mark.parametrize("seed", seeds(range(4)))
@pytest.mark.parametrize("c, cxx", [(CLANG, CLANGXX), ("gcc", "g++")], ids=["clang", "gcc"])
def test_random_program(c, cxx, seed):
    try_seed(seed, c, cxx)
