"""Writes OTF2 archives and profiles from plain Python data, faults and all."""
import json
import pathlib

import _otf2 as otf2

WORLD, SELF = 0, 1
UNDEFINED = 0xFFFFFFFF
OPERATION = {name: getattr(otf2, "COLLECTIVE_OP_" + name.upper())
             for name in ("barrier", "bcast", "allreduce", "reduce")}
MPI, OPENMP = otf2.PARADIGM_MPI, otf2.PARADIGM_OPENMP


def at(rank, thread):
    return thread << 32 | rank


class Archive:
    """Laid out as Score-P does. An event is (time, OTF2 record name, its fields ...); Enter and
    Leave take a region's name. To plant a fault, pass `edit` to write()."""

    def __init__(self, ranks=1, threads=1, creator="tracefit test"):
        self.ranks, self.creator = ranks, creator
        self.events = {at(r, t): [] for r in range(ranks) for t in range(threads)}
        self.hosts = ["node0"] * ranks
        self.regions, self.properties, self.contexts, self.metrics = {}, {}, [], []
        self.ticks_per_second, self.start = 10**9, 0
        self.windows = []  # as in the summary; they become markers
        self.groups = [(otf2.GROUP_TYPE_COMM_LOCATIONS, MPI, range(ranks)),
                       (otf2.GROUP_TYPE_COMM_SELF, MPI, []),
                       (otf2.GROUP_TYPE_COMM_LOCATIONS, OPENMP, list(self.events))]
        self.comms = [("MPI_COMM_WORLD", self.group(range(ranks))), ("MPI_COMM_SELF", 1)]

    def group(self, members, paradigm=MPI):
        self.groups.append((otf2.GROUP_TYPE_COMM_GROUP, paradigm, members))
        return len(self.groups) - 1

    def comm(self, *sides, paradigm=MPI):
        """With two lists of members it is an intercommunicator."""
        self.comms.append(("", *(self.group(side, paradigm) for side in sides)))
        return len(self.comms) - 1

    def team(self, *locations):
        return self.comm([list(self.events).index(x) for x in locations], paradigm=OPENMP)

    def region(self, name):
        return name if isinstance(name, int) else self.regions.setdefault(name, len(self.regions))

    def add(self, location, *events):
        for time, record, *fields in events:
            if record in ("Enter", "Leave"):
                fields = [self.region(fields[0])]
            self.events[location].append((time, record, *fields))
        return self

    def call(self, location, name, start, end, *inside):
        return self.add(location, (start, "Enter", name), *inside, (end, "Leave", name))

    def send(self, location, time, peer, size=8, tag=0, comm=WORLD):
        return self.call(location, "MPI_Send", time, time + 1,
                         (time, "MpiSend", peer, comm, tag, size))

    def receive(self, location, start, end, peer, size=8, tag=0, comm=WORLD):
        return self.call(location, "MPI_Recv", start, end, (end, "MpiRecv", peer, comm, tag, size))

    def collective(self, location, start, end, name="barrier", comm=WORLD, root=UNDEFINED, size=8):
        return self.call(location, "MPI_" + name.capitalize(), start, end,
                         (start, "MpiCollectiveBegin"),
                         (end, "MpiCollectiveEnd", OPERATION[name], comm, root, size, size))

    def definitions(self):
        strings = {}

        def text(string):
            return strings.setdefault(string, len(strings))

        hosts = sorted(set(self.hosts))
        rest = [["SystemTreeNode", i, text(host), text("node"), UNDEFINED]
                for i, host in enumerate(hosts)]
        rest += [["LocationGroup", rank, text(f"rank {rank}"), otf2.LOCATION_GROUP_TYPE_PROCESS,
                  hosts.index(host), UNDEFINED] for rank, host in enumerate(self.hosts)]
        rest += [["Location", location, text("thread"), otf2.LOCATION_TYPE_CPU_THREAD, len(events),
                  location & UNDEFINED] for location, events in self.events.items()]
        rest += [["Region", i, text(name), text(name), text(""), otf2.REGION_ROLE_FUNCTION,
                  MPI if name.startswith("MPI_") else otf2.PARADIGM_COMPILER,
                  otf2.REGION_FLAG_NONE, text("app.c"), 10 + i, 0]
                 for name, i in self.regions.items()]
        rest += [["Group", i, text(""), kind, paradigm, otf2.GROUP_FLAG_NONE, list(members)]
                 for i, (kind, paradigm, members) in enumerate(self.groups)]
        rest += [["InterComm" if len(groups) > 1 else "Comm", i, text(name), *groups, UNDEFINED,
                  otf2.COMM_FLAG_NONE] for i, (name, *groups) in enumerate(self.comms)]
        for i, name in enumerate(self.metrics):
            rest += [["MetricMember", i, text(name), text(""), otf2.METRIC_TYPE_OTHER,
                      otf2.METRIC_ABSOLUTE_POINT, otf2.TYPE_UINT64, otf2.BASE_DECIMAL, 0, text("")],
                     ["MetricClass", i, [i], otf2.METRIC_ASYNCHRONOUS, otf2.RECORDER_KIND_CPU]]
        rest += [["CallingContext", i, region, UNDEFINED, parent]
                 for i, (region, parent) in enumerate(self.contexts)]
        end = max((events[-1][0] for events in self.events.values() if events), default=self.start)
        return [["ClockProperties", self.ticks_per_second, self.start, end - self.start, 0],
                *(["String", i, string] for string, i in strings.items()), *rest]

    def write_markers(self, archive):
        writer = otf2.Archive_GetMarkerWriter(archive)
        for kind, category in enumerate(["reduction", "window", "slow step"]):
            otf2.MarkerWriter_WriteDefMarker(writer, kind, "tracefit", category, otf2.SEVERITY_LOW)
        for window in self.windows:
            otf2.MarkerWriter_WriteMarker(
                writer, self.start + window["from_ns"], window["to_ns"] - window["from_ns"],
                1 + (window["reason"] == "slow"), otf2.MARKER_SCOPE_GLOBAL, 0, "")
        otf2.Archive_CloseMarkerWriter(archive, writer)

    def write(self, directory="trace", edit=None, name="traces", offsets=None):
        """`edit` may change the list of definitions. `offsets` maps locations to a clock offset,
        or to a list of (time, offset)."""
        definitions = self.definitions()
        if edit:
            edit(definitions)
        archive = otf2.Archive_Open(directory, name, otf2.FILEMODE_WRITE, 256 << 10, 256 << 10,
                                    otf2.SUBSTRATE_POSIX, otf2.COMPRESSION_NONE)
        flush = otf2.FlushCallbacks(pre_flush=lambda *_: otf2.FLUSH, post_flush=None)
        otf2.Archive_SetFlushCallbacks(archive, flush, None)
        otf2.Archive_SetSerialCollectiveCallbacks(archive)
        otf2.Archive_SetCreator(archive, self.creator)
        for key, value in self.properties.items():
            otf2.Archive_SetProperty(archive, key, str(value), True)
        otf2.Archive_OpenEvtFiles(archive)
        otf2.Archive_OpenDefFiles(archive)
        for location, events in self.events.items():
            writer = otf2.Archive_GetEvtWriter(archive, location)
            for time, record, *fields in events:
                if record == "Metric":
                    value = otf2.MetricValue(unsigned_int=fields[1])
                    fields = [fields[0], [otf2.TYPE_UINT64], [value]]
                getattr(otf2, "EvtWriter_" + record)(writer, None, time, *fields)
            otf2.Archive_CloseEvtWriter(archive, writer)
            writer = otf2.Archive_GetDefWriter(archive, location)
            given = (offsets or {}).get(location, [])
            for time, offset in [(0, given), (1 << 40, given)] if isinstance(given, int) else given:
                otf2.DefWriter_WriteClockOffset(writer, time, offset, 0.0)
            otf2.Archive_CloseDefWriter(archive, writer)
        otf2.Archive_CloseEvtFiles(archive)
        otf2.Archive_CloseDefFiles(archive)
        writer = otf2.Archive_GetGlobalDefWriter(archive)
        for record, *fields in definitions:
            getattr(otf2, "GlobalDefWriter_Write" + record)(writer, *fields)
        if self.windows:
            self.write_markers(archive)
        otf2.Archive_Close(archive)
        return directory


def window(start, end, steps=1, **fields):
    """An entry of the summary's `windows`. One with `slowest_ns` is slow."""
    return {"from_ns": start, "to_ns": end, "steps": steps,
            "reason": "slow" if "slowest_ns" in fields else "sample", **fields}


def write_run(ranks, directory="trace", hosts=None, throttled=(), archive=None, **summary):
    """An output directory, with an empty timeline unless `archive` has one. For each rank, `ranks`
    has a list of intervals: {function: (ns, calls)}, and "starved": ns. All functions are called by
    main, unless their name is "caller/callee"."""
    archive = archive or Archive(len(ranks))
    archive.windows = summary.get("windows", [])
    archive.hosts = hosts or archive.hosts
    archive.region("main")
    lines = []
    for rank, intervals in enumerate(ranks):
        rows, totals, now = [], {}, 0
        for interval in intervals:
            interval = dict(interval)
            starved = int(interval.pop("starved", 0))
            shares, lane = [], [0, 0, 0, 0]
            for name, (ns, calls) in interval.items():
                shares.append([archive.region(name.split("/")[-1]), int(ns), int(calls)])
                lane[name.startswith("MPI_")] += int(ns)
                total = totals.get(name, (0, 0))
                totals[name] = (total[0] + int(ns), total[1] + int(calls))
            rows.append([now, now + sum(lane), starved, [lane], shares])
            now += sum(lane)
        paths = [[-1, 0, 1, now, 0, 0]]
        for name, (ns, calls) in totals.items():
            caller, _, callee = name.rpartition("/")
            parent = 1 + list(totals).index(caller) if caller else 0
            paths.append([parent, archive.region(callee), calls, ns, ns, 0])
        lines.append({"rank": rank, "host": archive.hosts[rank], "state": "finished",
                      "start_ns": 0, "end_ns": now,
                      "threads": [{"index": 0, "kind": "program", "paths": paths}],
                      "series": {"most_functions": 32, "lanes": [0], "intervals": rows}})
    regions = [{"name": name, "class": "mpi-p2p" if name.startswith("MPI_") else "function",
                "activity": "mpi" if name.startswith("MPI_") else "useful",
                "throttled": name in throttled} for name in archive.regions]
    header = {"format": 1, "kind": "tracefit-profile", "program": "app", "ranks": len(ranks),
              "duration_ns": max(line["end_ns"] for line in lines)}
    path = pathlib.Path(archive.write(directory))
    (path / "profile.jsonl").write_text(
        "".join(json.dumps(line) + "\n" for line in [header, {"regions": regions}, *lines]))
    (path / "summary.json").write_text(json.dumps(
        {"format": 1, "ranks": len(ranks), "complete": True, "hooks": ["xray"], **summary}))
    return directory


def edit_ranks(directory, edit):
    """Calls edit(a rank's line of the profile, the regions' names) for each."""
    path = pathlib.Path(directory) / "profile.jsonl"
    header, regions, *ranks = map(json.loads, path.read_text().splitlines())
    for rank in ranks:
        edit(rank, [region["name"] for region in regions["regions"]])
    path.write_text("\n".join(map(json.dumps, (header, regions, *ranks))))
    return directory
