"""Threads that wait for a lock, for one of them that has more work, or for a serial stretch."""
from cases_waits import gains_what_the_twin_does
from suite import Case


def case(name, ranks, kind, function, says, rank=None):
    return Case("threads.c", name, ranks, kind, function, rank, says=says, flags=("-fopenmp",),
                settings=(("OMP_WAIT_POLICY", "passive"),),
                check=gains_what_the_twin_does if kind == "imbalance" else None)


CASES = [
    case("mutex_log", 2, "lock", "write_log", "a mutex"),
    case("rwlock_writer", 3, "lock", "rehash", "in look_up", rank=1),
    case("mutex_in_team", 2, "lock", "append_record", "a mutex"),
    case("critical_log", 2, "lock", "write_log", "in omp critical wait @ "),
    case("openmp_lock", 2, "lock", "rehash", "in omp lock wait @ count_hit:"),
    case("slow_thread", 4, "imbalance", "refine", "thread 2 of rank 3", rank=3),
    case("moving_front", 2, "imbalance", "refine", "now one thread and now another"),
    case("serial_sort", 2, "serialisation", "sort_cells", "only the main thread"),
    case("single_sort", 2, "serialisation", "sort_cells", "only one thread"),
]
