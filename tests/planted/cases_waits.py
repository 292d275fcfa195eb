"""Ranks that wait for each other."""
import functools

import pytest
from suite import Case


def gains_what_the_twin_does(planted, healthy):
    """Within 25 %, and more by as much as a busy machine has disturbed the twin."""
    def length(report):
        spent = report["lost_time"]
        return spent["rated_ns"] - spent["job"]["machine_ns"] - spent["job"]["transfer_ns"]

    disturbed = 1 - healthy["lost_time"]["job"]["useful_ns"] / healthy["lost_time"]["rated_ns"]
    predicted = next(finding["cost_ns"] for finding in planted["findings"]
                     if finding["kind"] == "imbalance")
    assert predicted == pytest.approx(length(planted) - length(healthy), rel=0.25 + 2 * disturbed)


case = functools.partial(Case, "waits.c")
imbalance = functools.partial(case, kind="imbalance", check=gains_what_the_twin_does)

CASES = [
    imbalance("heavy_rank", 4, function="relax", rank=2),
    imbalance("heavy_corner", 16, function="refine", says="ranks 12-15"),
    imbalance("hot_spot", 4, function="push_particles", says="Moving"),
    imbalance("dice", 8, function="refine"),
    imbalance("neighbours", 8, function="relax", rank=5, says="travels"),
    imbalance("front", 6, function="push_particles", says="travels"),
    case("producer", 2, "late-sender", "prepare", rank=0),
    case("pollers", 4, "late-sender", "prepare", rank=1),
    case("logger", 2, "late-receiver", "write_log", rank=1),
    case("wrong_order", 4, "late-receiver", "relax"),
    case("token", 6, "serialisation", "write_log"),
    case("in_order", 4, "serialisation", "write_log"),
    case("wavefront", 16, "serialisation", "sweep"),
    case("cell_by_cell", 2, "transfer", "send_cells", says="small"),
    case("many_sums", 4, "transfer", "dot_products", says="small"),
    case("whole_field", 2, "transfer", "send_cells", says="Large"),
    case("all_to_all", 4, "transfer", "transpose", says="Large"),
]
