"""A test that takes `compiler` or `mpi` runs once for each Toolchain of that kind. For only some:

    @pytest.mark.parametrize("mpi", ["mpich-3"], indirect=True)
"""
import os
import sys

import pytest
from harness import ROOT
from toolchains import COMPILERS, MPIS

sys.path += [str(ROOT / "tests" / "integration" / folder) for folder in ("mpi", "random")]
sys.path.append(str(ROOT / "tests" / "planted"))
pytest.register_assert_rewrite("conformance", "jobs", "suite", "trial")

# conda-forge's wrappers would run conda-forge's compilers. The harness names those for C and C++.
os.environ.update(OMPI_FC="gfortran", MPICH_FC="gfortran")


@pytest.fixture(scope="session", params=COMPILERS)
def compiler(request):
    return COMPILERS[request.param].installed()


@pytest.fixture(scope="session", params=MPIS)
def mpi(request):
    return MPIS[request.param].installed()
