"""The archive has what Score-P writes where readers such as Scalasca rely on it."""
import pathlib

import otf2
import pytest

from harness import CLANG, SHARED, build, mpirun, record

HERE = pathlib.Path(__file__).parent


def regions_of(trace):
    assert trace.events
    return {region.name: region for region in trace.definitions.regions}


def hybrid(*flags):
    program = build(HERE / "hybrid.c", "-fopenmp", *flags, compiler="mpicc.openmpi")
    return record(*mpirun(2), program)


@pytest.mark.parametrize("compiler, flags", [
    (CLANG, "-O2"), (CLANG, "-O0 -gdwarf-4"), (CLANG, "-gdwarf64"), ("gcc", "-O2"),
    ("gcc", "-O0 -gdwarf-3"), ("gcc", "-flto"), ("gcc", "-gz=zlib-gnu"),
    ("gcc", "-ffunction-sections -Wl,--gc-sections")])
def test_first_and_last_lines(compiler, flags):
    source = SHARED / "extent.c"
    marks = {tuple(line.split()[-3:-1]): number
             for number, line in enumerate(source.read_text().splitlines(), 1)}
    regions = regions_of(record(build(source, *flags.split(), compiler=compiler)))
    for name in "calls_later", "main":
        assert regions[name].begin_line_number == marks["FIRST", name]
        assert marks["LAST", name] - regions[name].end_line_number in (0, 1)


def test_process_metrics_are_instances_on_the_first_thread():
    trace = hybrid()
    for rank in range(2):
        metrics = {event.metric for event in trace.events[rank]
                   if isinstance(event, otf2.events.Metric)}
        assert "resident_memory" in {metric.members[0].name for metric in metrics}
        for metric in metrics:
            assert metric.metric_class.recorder_kind == otf2.RecorderKind.ABSTRACT
            assert (metric.recorder._ref, metric.scope.name) == (rank, f"MPI Rank {rank}")
    assert [location.type for location in trace.definitions.locations] == [
        otf2.LocationType.CPU_THREAD] * 4


@pytest.mark.parametrize("flag, file, place", [("-g", str(HERE / "hybrid.c"), "hybrid.c:7"),
                                               ("-g0", "OMP", "main")])
def test_mpi_and_openmp_regions(flag, file, place):
    trace = hybrid(flag)
    assert regions_of(trace)["MPI_Barrier"].source_file == "MPI"
    for location, events in trace.events.items():
        events = [event for event in events if not isinstance(event, otf2.events.Metric)]
        kinds = [type(event).__name__ for event in events]
        begin, end = kinds.index("ThreadTeamBegin"), kinds.index("ThreadTeamEnd")
        assert (kinds[begin + 1], kinds[end - 1]) == ("Enter", "Leave")
        region = events[begin + 1].region
        assert region is events[end - 1].region
        assert (region.canonical_name, region.source_file) == (f"!$omp parallel @{place}", file)
        assert [event.region.canonical_name.split(" @")[0] for event in events[begin + 2:end]
                if isinstance(event, otf2.events.Enter)
                and event.region.paradigm == region.paradigm] == ["!$omp barrier",
                                                                  "!$omp implicit barrier"]
        if location >> 32:
            assert (begin, end) == (0, len(events) - 1)
        else:
            assert (kinds[begin - 1], kinds[end + 1]) == ("ThreadFork", "ThreadJoin")
