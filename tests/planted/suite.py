"""Programs with one planted cause each, and their healthy twins. The files cases_*.py list them.

`tools/dev test` runs each case in one of the WAYS, and `tools/dev matrix` in the others."""
import concurrent.futures
import dataclasses
import importlib
import pathlib
import tempfile
import typing
import warnings

from harness import CLANG, PROGRAMS, TRACEFIT, build, mpirun, run
from reports import json_report

FOLDER = pathlib.Path(__file__).parent
WAYS = "rebuilt", "run-256K", "rebuilt-256K", "run"
TWINS = "planted", "healthy"
AT_ONCE = 3
# True of any run on a machine that has other work.
OF_THE_MACHINE = {"busy-machine", "placement"}


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    name: str
    ranks: int
    kind: str
    function: typing.Optional[str]
    rank: typing.Optional[int] = None  # that the finding must list first
    sampled_kind: str = ""  # another that will do, where functions are known from samples alone
    says: str = ""  # a part of its text
    flags: tuple = ()
    settings: tuple = ()  # pairs, as for harness.environment
    alone: bool = False  # it needs the cores, and so runs beside no other case
    check: typing.Optional[typing.Callable] = None  # gets the two reports, the planted one first


def cases():
    return [case for path in sorted(FOLDER.glob("cases_*.py"))
            for case in importlib.import_module(path.stem).CASES]


def command(case, way):
    """GCC and clang take turns."""
    rebuilt = way.startswith("rebuilt")
    compiler = CLANG if rebuilt == way.endswith("256K") else "gcc"
    flags = run("mpicc.openmpi", "--showme").stdout.split()[1:]
    program = build(FOLDER / case.source, *case.flags, "-rdynamic", *flags, compiler=compiler,
                    traced=rebuilt)
    return *mpirun(case.ranks), *(() if rebuilt else (TRACEFIT, "run", "--")), program, case.name


def report_of(case, way, words, twin):
    """The default settings, but for the size of the buffer."""
    output = pathlib.Path(tempfile.mkdtemp(dir=PROGRAMS)) / "trace"
    settings = dict(case.settings, output=output)
    if way.endswith("256K"):
        settings["TRACEFIT_BUFFER_SIZE"] = "256K"
    run(*words, twin, **settings)
    return json_report(output)


def run_all(trials):
    """(case, way) -> a future for each twin's report. Most cases sleep, and so can run together."""
    futures = {}
    commands = {trial: command(*trial) for trial in trials}
    for alone in True, False:
        with concurrent.futures.ThreadPoolExecutor(1 if alone else AT_ONCE) as pool:
            for trial, words in commands.items():
                if trial[0].alone == alone:
                    futures[trial] = [pool.submit(report_of, *trial, words, twin)
                                      for twin in TWINS]
    return futures


def findings_of(case, report):
    return [finding for finding in report["findings"]
            if finding["kind"] == case.kind or finding["kind"] not in OF_THE_MACHINE]


def judge(case, planted, healthy):
    found = findings_of(case, planted)
    assert found, "nothing was found"
    first = found[0]
    sampled = any(function["calls"] is None for function in planted["functions"]
                  if function["name"] == case.function)
    assert first["kind"] in (case.kind, sampled and case.sampled_kind), found
    assert first["function"] == case.function, found
    assert case.says in first["text"] and first["advice"] and first["evidence"], first
    if case.function:
        assert first["file"].endswith(case.source) and first["line"], first
    if case.rank is not None:
        assert first["ranks"][0] == case.rank, first
    assert [finding for finding in healthy["findings"]
            if finding["kind"] not in OF_THE_MACHINE] == []
    if case.check:
        case.check(planted, healthy)


def verify(trial, futures):
    """Samples and the scheduler make each run a draw. After a wrong one, three of the next four
    must be right."""
    case, way = trial
    reports, right, wrong = [future.result() for future in futures], 0, 0
    while True:
        try:
            judge(case, *reports)
            right += 1
        except AssertionError as error:
            wrong += 1
            if wrong > 2:
                raise
            warnings.warn(f"{name_of(trial)} was wrong: {error}")
        if right >= (3 if wrong else 1):
            return
        reports = [report_of(case, way, command(case, way), twin) for twin in TWINS]


def trials(turns):
    """Each case begins with another way, and then takes them in order."""
    return [(case, WAYS[(number + turn) % len(WAYS)])
            for number, case in enumerate(cases()) for turn in turns]


def name_of(trial):
    case, way = trial
    return f"{pathlib.Path(case.source).stem}-{case.name}-{way}"


def chosen(request):
    """The trials that pytest has selected."""
    return [item.callspec.params["trial"] for item in request.session.items
            if item.module is request.module]
