"""Reads each view of a trace into {function: (calls, inclusive ns, exclusive ns)}. Functions that
share a name are summed, and a function that has no count of calls gets 0."""
import collections
import csv
import io
import json
import pathlib
import re

from harness import tracefit

FIGURES = "calls", "inclusive_ns", "exclusive_ns"


def summed(rows):
    """`rows` are a name and its figures."""
    totals = collections.defaultdict(lambda: (0, 0, 0))
    for name, *figures in rows:
        totals[name] = tuple(total + int(more or 0) for total, more in zip(totals[name], figures))
    return {name: figures for name, figures in totals.items() if any(figures)}


def of_entries(entries, key="name"):
    return summed((entry[key], *(entry[figure] for figure in FIGURES)) for entry in entries)


def exported(kind):
    return tracefit("export", "--format", kind, "-o", "-", "trace").stdout


def csv_rows():
    return list(csv.DictReader(io.StringIO(exported("csv"))))


def page_data():
    tracefit("report", "--html", "page.html", "trace")
    text = pathlib.Path("page.html").read_text(encoding="utf-8")
    return json.loads(re.search('<script type="application/json" id="data">(.*?)<', text)[1])


def of_callgrind():
    names, rows = {}, []
    caller = callee = calls = None
    counted = True
    for line in exported("callgrind").splitlines():
        if found := re.fullmatch(r"(c?)fn=\((\d+)\)(?: (.*))?", line):
            callee = names.setdefault(found[2], found[3])
            caller = caller if found[1] else callee
        elif line == "# the calls were not counted":
            counted = False
        elif line.startswith("calls="):
            calls = int(line[len("calls="):].split()[0]) * counted
        elif found := re.fullmatch(r"\d+ (\d+)", line):
            rows.append((caller, 0, 0, found[1]) if calls is None else (callee, calls, found[1], 0))
            calls, counted = None, True
    return summed(rows)


def of_folded():
    """It has no calls."""
    rows = []
    for line in exported("folded").splitlines():
        stack, ns = line.rsplit(" ", 1)
        frames = stack.split(";")
        rows += [(frames[-1], 0, 0, ns), *((name, 0, ns, 0) for name in set(frames))]
    return summed(rows)
