"""Includes point one way."""
import re

from harness import ROOT

# Each may include those before it.
RECORDER = ["base", "arch", "image", "buffer", "reduce", "settings", "record", "services",
            "throttle", "control", "runtime", "record/mpi"]
FLUSH = ["base", "arch", "image", "symbols", "flush"]
# All that the recorder knows of the library that it loads.
PLUGIN = {"flush/flush.h", "flush/collective/transport.h", "symbols/symbols.h"}


def layer_of(path):
    return "record/mpi" if path.startswith("record/mpi/") else path.split("/")[0]


def test_includes_point_one_way():
    faults, count = [], 0
    for source in (ROOT / "lib").rglob("*.[chS]"):
        name = str(source.relative_to(ROOT / "lib"))
        order = FLUSH if layer_of(name) in FLUSH else RECORDER
        allowed = order[:order.index(layer_of(name)) + 1]
        for header in re.findall(r'#include "(\w+/[^"]+)"', source.read_text()):
            count += 1
            if layer_of(header) not in allowed and not (header in PLUGIN and "services" in allowed):
                faults.append(f"{name} includes {header}")
    assert count > 500 and faults == []
