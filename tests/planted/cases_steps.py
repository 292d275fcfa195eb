"""Steps that get slower, rare slow steps, and stalls in hot functions."""
import re

from suite import Case

# Samples count no calls, so they cannot tell that a function is hot.
STALL = {"kind": "stall", "sampled_kind": "spikes"}


def covers_more_than_the_slow_windows(planted, healthy):
    """There are 14 checkpoints, and 8 slow windows at most."""
    finding = next(finding for finding in planted["findings"] if finding["kind"] == "spikes")
    assert int(re.search(r"(\d+) times", finding["text"])[1]) > 8, finding
    assert (finding["cause"]["rank"], finding["waits_in"]) == (3, "MPI_Allreduce"), finding


CASES = [
    Case("steps.c", "sudden", 4, "slowdown", "smooth", rank=1),
    Case("steps.c", "growing", 2, "slowdown", "search_list"),
    Case("steps.c", "checkpoints", 4, "spikes", "checkpoint", rank=3,
         check=covers_more_than_the_slow_windows),
    Case("steps.c", "remeshing", 8, "spikes", "remesh"),
    Case("steps.c", "cache_misses", 2, function="lookup", rank=1, **STALL),
    Case("steps.c", "dry_pool", 3, function="next_random", **STALL),
]
