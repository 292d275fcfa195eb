"""Files, memory and CPUs."""
import functools

from suite import Case


def has_no_shared_binding(planted, healthy):
    assert "placement" not in [finding["kind"] for finding in healthy["findings"]]


def names_the_path(planted, healthy):
    found, = [finding for finding in planted["findings"] if finding["kind"] == "memory"]
    assert found["listing"][0].endswith(("history > remember", "mappings > map_halo")), found


case = functools.partial(Case, "machine.c", flags=("-fopenmp",))
of_cpus = functools.partial(case, function=None, alone=True, check=has_no_shared_binding)

CASES = [
    case("slow_reader", 3, "io", "write_fields", rank=1, says="on a pipe"),
    case("slow_writer", 6, "io", "read_boundary", says="on a pipe"),
    case("small_writes", 2, "io", "save_particles", says="of about 64 B each", alone=True),
    case("history", 2, "memory", "remember", check=names_the_path),
    case("mappings", 4, "memory", "map_halo", rank=2, check=names_the_path),
    of_cpus("one_core", 2, "placement", says="shares CPU"),
    of_cpus("bound_threads", 2, "placement", says="4 busy threads that are bound to CPU"),
    of_cpus("shared_host", 2, "busy-machine", says="Other processes"),
    of_cpus("stray_process", 2, "busy-machine", says="Other processes"),
]
