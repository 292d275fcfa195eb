"""Runs of which every figure is chosen."""
import json
import pathlib

from archives import write_run


def made_up(directory, *ranks, starved=0, **summary):
    """Each rank is {function: seconds}. `starved` is in seconds too, for all ranks or for each."""
    waits = starved if isinstance(starved, list) else [starved] * len(ranks)
    return write_run([[{"starved": wait * 1e9,
                        **{name: (round(time * 1e9), 1) for name, time in rank.items()}}]
                      for rank, wait in zip(ranks, waits)], directory, **summary)


def edit(directory, change):
    """Calls change(header, regions by name, ranks, summary), and stores what that has done."""
    profile, summary = (pathlib.Path(directory, name) for name in ("profile.jsonl", "summary.json"))
    lines = [json.loads(line) for line in profile.read_text().splitlines()]
    fields = json.loads(summary.read_text())
    change(lines[0], {region["name"]: region for region in lines[1]["regions"]}, lines[2:], fields)
    profile.write_text("".join(json.dumps(line) + "\n" for line in lines))
    summary.write_text(json.dumps(fields))
    return directory


def sampled(directory, period):
    """Makes all functions but main ones that only samples saw, one every `period` seconds."""
    def change(header, regions, ranks, summary):
        summary["functions"] = []
        for thread in (rank["threads"][0] for rank in ranks):
            thread["tree"] = {"paths": thread["paths"]}
            for path in thread["paths"][1:]:
                path[2], path[5] = 0, 16 + 32 + 64
                summary["functions"].append({"region": path[1],
                                             "samples": round(path[4] / period / 1e9)})

    return edit(directory, change)
