#!/usr/bin/env python3
"""Finds the costliest phase of `timestep` in a snapshot, and has two of its calls traced in full.

tracefit passes the snapshot's directory as the last argument, and the config file's path in
TRACEFIT_CONFIG. The rule that started this script reloads that file once it has ended.
"""
import collections
import json
import os
import pathlib
import sys


def costliest_callee(snapshot: pathlib.Path, caller: str) -> str:
    with open(snapshot / "profile.jsonl", encoding="utf-8") as profile:
        _, table, *ranks = map(json.loads, profile)
    names: list[str] = [region["name"] for region in table["regions"]]
    times: collections.Counter[str] = collections.Counter()
    for rank in ranks:
        for thread in rank["threads"]:
            paths = thread["paths"]
            for parent, region, _, inclusive_ns, *_ in paths:
                if parent >= 0 and names[paths[parent][1]] == caller:
                    times[names[region]] += inclusive_ns
    return times.most_common(1)[0][0]


def main() -> None:
    name = costliest_callee(pathlib.Path(sys.argv[-1]), "timestep")
    print(f"tune.py: {name} costs most")
    pathlib.Path(os.environ["TRACEFIT_CONFIG"]).write_text(
        f'[settings]\nlevel = count\n\n[region "{name}"]\nevery = 100\nlimit = 2\n',
        encoding="utf-8")


if __name__ == "__main__":
    main()
