"""Threads that wait for a lock, for one of them that has more work, or for a serial stretch."""
from suite import Case


def case(name, ranks, kind, function, says):
    return Case("threads.c", name, ranks, kind, function, says=says, flags=("-fopenmp",),
                settings=(("OMP_WAIT_POLICY", "passive"),))


CASES = [
    case("mutex_log", 2, "lock", "write_log", "a mutex"),
    case("rwlock_writer", 3, "lock", "rehash", "in look_up"),
    case("critical_log", 2, "lock", "write_log", "in omp critical wait @ "),
    case("openmp_lock", 2, "lock", "rehash", "in omp lock wait @ count_hit:"),
    case("slow_thread", 4, "imbalance", "refine", "thread 2 of"),
    case("moving_front", 2, "imbalance", "refine", "now one thread and now another"),
    case("serial_sort", 2, "serialisation", "sort_cells", "only the main thread"),
    case("single_sort", 2, "serialisation", "sort_cells", "only one thread"),
]
