"""Ranks that wait for each other."""
import functools

from suite import Case

case = functools.partial(Case, "waits.c")

CASES = [
    case("heavy_rank", 4, "imbalance", "relax", rank=2),
    case("heavy_corner", 16, "imbalance", "refine", says="ranks 12-15"),
    case("hot_spot", 4, "imbalance", "push_particles", says="Moving"),
    case("dice", 8, "imbalance", "refine"),
    case("neighbours", 8, "imbalance", "relax", rank=5, says="travels"),
    case("front", 6, "imbalance", "push_particles", says="travels"),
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
