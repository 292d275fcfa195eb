"""A new source of events costs one folder and one line: new_hook/ is added to a copy of the sources
as docs/design.md says, with as many classes as there is room for."""
import json
import pathlib
import re
import shutil

import harness
import otf2
import pytest
from harness import ROOT, Trace, record, run, tracefit

HERE = pathlib.Path(__file__).parent
ROWS = "".join(path.read_text() for path in ROOT.glob("lib/hooks/*/hook.def"))
NEXT = {row: len(re.findall(rf"^TF_{row}\(", ROWS, re.M))
        for row in ("HOOK", "CLASS", "ATTRIBUTE")}
LAUNCH_CLASSES = [f"launch-{number}" for number in range(NEXT["CLASS"] + 1, 32)]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    tree = tmp_path_factory.mktemp("hook") / "tracefit"
    shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
    rows = shutil.copytree(HERE / "new_hook", tree / "lib/hooks/queue") / "hook.def"
    numbered = re.sub(r"NEXT_(\w+)", lambda match: str(NEXT[match[1]]), rows.read_text())
    rows.write_text(numbered + "".join(
        f'TF_CLASS(LAUNCH_{number}, {number}, "{name}", .paradigm = TF_PARADIGM_OPENCL, '
        '.role = TF_ROLE_WRAPPER, .activity = TF_ACTIVITY_OPENMP_WAIT, .cost = 14, '
        '.other = "(other)")\n'
        for number, name in enumerate(LAUNCH_CLASSES, NEXT["CLASS"] + 1)))
    hooks = tree / "lib/hooks/meson.build"
    hooks.write_text(hooks.read_text().replace("  'xray',\n", "  'queue',\n  'xray',\n"))
    run("meson", "setup", tree / "build", tree, "-Dmpi=disabled", "-Dtests=disabled",
        "-Dwerror=true", "-Dassertions=true", "-Doptimization=1", "-Ddebug=false")
    run("ninja", "-C", tree / "build", timeout=600)
    return tree


@pytest.fixture
def launches(tree, monkeypatch):
    monkeypatch.setattr(harness, "TRACEFIT", tree / "build/tools/tracefit")
    return harness.build(HERE / "programs/launches.c", compiler="gcc")


def device_of(trace):
    assert trace.events
    device, = (one for one in trace.definitions.locations if one.name == "Queue 0")
    assert device.type == otf2.LocationType.ACCELERATOR_STREAM
    return device._ref


def test_its_calls_setting_and_summary(launches):
    trace = record(launches, 101, queue_depth=10)
    assert "queue" in trace.summary["hooks"] and not trace.summary["limits"]
    assert trace.summary["per_rank"][0]["queue_batches"] == 11
    assert trace.functions["saxpy"]["calls"] == 101
    assert {trace.functions[name]["class"] for name in LAUNCH_CLASSES} == set(LAUNCH_CLASSES)

    device = device_of(trace)
    on_host = [call for call in trace.calls() if call[0][-1] in LAUNCH_CLASSES]
    assert len(on_host) == len(trace.calls(device)) == 101
    for (_, start, end), (_, kernel_start, kernel_end) in zip(on_host, trace.calls(device)):
        assert start < kernel_start < kernel_end < end
    enter = trace.events[device][0]
    assert (enter.region.paradigm, enter.region.region_role) == (otf2.Paradigm.OPENCL,
                                                                 otf2.RegionRole.TASK)
    assert [value for event in trace.events[device]
            for attribute, value in (event.attributes or {}).items()
            if attribute.name == "items"] == list(range(1000, 1101))

    profile = [json.loads(line) for line in (trace.directory / "profile.jsonl").open()]
    assert {one["activity"] for one in profile[1]["regions"] if one["name"] in LAUNCH_CLASSES} == {
        "openmp-wait"}
    assert "saxpy" in tracefit("report", "trace").stdout
    tracefit("report", "trace", "--html", "page.html")
    tracefit("slice", "-o", "sliced", "trace")
    assert "saxpy" in tracefit("report", "sliced").stdout


def test_its_setting_is_checked_and_listed(launches):
    assert "from 1 to 64" in tracefit("run", "--queue-depth=65", launches, 1, status=2).stderr
    assert re.search(r"CLASS_ORDER +metric,sample,kernel,launch-.*,launch-31,function,",
                     tracefit("info").stdout)


@pytest.mark.parametrize("size", ["256K", "2M"])
@pytest.mark.parametrize("policy", ["class", "class,depth,duration", "duration", "occurrence"])
def test_each_strategy_drops_among_32_classes(launches, policy, size):
    trace = record(launches, 600000, reduce=policy, buffer_size=size)
    assert trace.functions["saxpy"]["calls"] == 600000 > trace.functions["saxpy"]["kept"]
    assert sum(trace.functions[name]["calls"] for name in LAUNCH_CLASSES) == 600000
    if policy.startswith("class"):
        dropped = trace.summary["per_rank"][0]["dropped_classes"]
        assert dropped[:2] == ["kernel", LAUNCH_CLASSES[0]]
        assert all((trace.functions[name]["kept"] == 0) == (name in dropped)
                   for name in LAUNCH_CLASSES)


def test_a_handler_that_interrupts_it_loses_no_record(launches):
    trace = record(launches, 1000000, "signals", buffer_size="1M")
    assert trace.functions["saxpy"]["calls"] == 1000000 and trace.functions["in_handler"]["calls"]
    assert "records" not in [limit["name"] for limit in trace.summary["limits"]]


def test_its_calls_outlive_a_crash(launches):
    run(launches, 10, "abort", output="trace", status=-6)
    tracefit("recover", "trace")
    trace = Trace("trace")
    assert len(trace.calls(device_of(trace))) == 8


def test_a_number_that_is_taken_does_not_compile(tree):
    rows = tree / "lib/hooks/queue/hook.def"
    good = rows.read_text()
    for row in ('TF_CLASS(AGAIN, 3, "again")', "TF_SECTION(AGAIN, 0)", "TF_KINDS(AGAIN, 25, 26)"):
        rows.write_text(good.replace("TF_CLASS(LAUNCH_31", "//") + row)
        result = run("ninja", "-C", tree / "build", "lib/libvocabulary.a", status=1)
        assert "overwritten" in result.stdout
    rows.write_text(good)
