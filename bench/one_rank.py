"""Builds and runs the programs in mpi/, which time a rank that talks to itself."""
import subprocess
from collections.abc import Mapping

from harness import BENCH, TRACEFIT, build, environment, pin

LAUNCH = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
          "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1", "UCX_TLS": "self,sm"}


def build_for(mpi: str, name: str) -> str:
    return build(f"{name}-{mpi}", f"mpicc.{mpi}", "-D_GNU_SOURCE", BENCH / "mpi" / f"{name}.c")


def rounds_of(mpi: str, command: list[str], settings: Mapping[str, str]) -> list[list[float]]:
    """The numbers on each line that it prints."""
    lines = subprocess.check_output([f"mpirun.{mpi}", "-n", "1", TRACEFIT, "run", "--", *command],
                                    text=True, env=environment(settings) | LAUNCH,
                                    preexec_fn=pin).splitlines()
    return [[float(word) for word in line.split()] for line in lines]
