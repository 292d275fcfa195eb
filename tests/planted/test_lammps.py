"""A real program that nobody rebuilt, with most of its atoms on one rank."""
import pathlib

from harness import TRACEFIT, mpirun, run
from reports import json_report
from suite import OF_THE_MACHINE

INPUT = """
units lj
processors 1 1 2
lattice fcc 0.8
region all block 0 16 0 16 0 36
create_box 1 all
region bottom block 0 16 0 16 0 21
create_atoms 1 region bottom
mass 1 1
velocity all create 0.4 1
pair_style lj/cut 4
pair_coeff * * 1 1
fix 1 all nve
run 30
"""


def test_the_pair_force_of_the_full_rank_is_named():
    pathlib.Path("input").write_text(INPUT)
    run(*mpirun(2), TRACEFIT, "run", "--", "lmp", "-in", "input", output="trace")
    first = next(finding for finding in json_report()["findings"]
                 if finding["kind"] not in OF_THE_MACHINE)
    assert (first["kind"], first["ranks"]) == ("imbalance", [0]), first
    assert "PairLJCut::compute" in first["function"]
