"""Ranks that wait for each other."""
from suite import Case

CASES = [
    Case("waits.c", "heavy_rank", 4, "imbalance", "relax", rank=2),
]
