"""tracefit run and info, the tool's usage errors, and what is generated from its tables."""
import os
import pathlib
import re
import shutil

import pytest
from archives import Archive
from harness import BUILD, ROOT, SHARED, TRACEFIT, Trace, build, mpirun, record, run, tracefit


def plain(*flags, compiler="gcc"):
    return build(SHARED / "plain.c", *flags, compiler=compiler, traced=False)


def preloaded(*arguments, **options):
    entries = tracefit("run", *arguments, **options).stdout.strip().split(":")
    return [os.path.basename(entry).split(".so")[0] for entry in entries]


def test_a_flag_beats_the_environment_which_beats_the_config_file():
    pathlib.Path("a.ini").write_text("[settings]\nbuffer_size = 1M\nlevel = count\nquiet = yes\n")
    shown = tracefit("info", "--buffer-size", "3M", config="a.ini", buffer_size="2M",
                     level="burst").stdout
    rows = {row[0]: row[1:] for row in map(str.split, shown.splitlines()) if row}
    assert rows["TRACEFIT_BUFFER_SIZE"] == ["3M", "flag"]
    assert rows["TRACEFIT_LEVEL"] == ["burst", "environment"]
    assert rows["TRACEFIT_QUIET"] == ["yes", "config", "file", "a.ini:4"]
    assert rows["TRACEFIT_OVERHEAD"] == ["2%", "default"]
    assert "xray," in rows["hooks"] and "openmpi" in rows["MPI"]


def test_flags_reach_the_program_and_it_keeps_its_status():
    result = tracefit("run", "--buffer-size=1M", "--quiet", "-o", "out", build(SHARED / "plain.c"),
                      7, status=7, buffer_size="2M")
    assert Trace("out").summary["budget_bytes"] == 1 << 20
    assert result.stderr == ""


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_the_layer_is_the_programs_own(mpi):
    program = build(SHARED / "ranks.c", compiler=f"mpicc.{mpi}", traced=False)
    trace = record(*mpirun(2, mpi), TRACEFIT, "run", "--", program)
    assert trace.functions["MPI_Barrier"]["calls"] == 2

    # Behind a script, it is the launcher's.
    pathlib.Path("job.sh").write_text(f"#!/bin/sh\n{program}\nexit\n")
    os.chmod("job.sh", 0o755)
    trace = record(*mpirun(2, mpi), TRACEFIT, "run", "--", "./job.sh", output="script")
    assert trace.functions["MPI_Barrier"]["calls"] == 2


def test_what_is_preloaded():
    assert preloaded(plain()) == ["libtracefit-openmpi", "libtracefit"]
    assert preloaded("--mpi", "mpich", plain()) == ["libtracefit-mpich", "libtracefit"]
    assert preloaded("--mpi=none", "--libomp", plain(), LD_PRELOAD="libz.so.1") == [
        "libz", "libtracefit", "libomp"]


@pytest.mark.parametrize("arguments, status, message", [
    ("", 2, "no command given"),
    ("inf", 2, "did you mean info?"),
    ("run", 2, "needs a program"),
    ("run --buffer-size 1 true", 2, "bad value '1' for --buffer-size"),
    ("run --buffer-size -- true", 2, "--buffer-size needs a value"),
    ("run --output --quiet -- true", 2, "--output needs a value"),
    ("run --libomp=bad.ini true", 1, "--libomp: cannot load"),
    ("cc -O2 gcc", 2, "name the compiler first"),
    ("report trace --html --force", 2, "--html needs a value"),
    ("report trace --html=", 2, "--html needs a value"),
    ("report trace --all=no", 2, "--all takes no value"),
    ("report my trace", 2, "'trace' is one too many"),
    ("export --format -o out trace", 2, "--format needs a value"),
    ("slice --ranks 0 --ranks 1 -o out trace", 2, "--ranks is given twice"),
    ("slice --form 1s -o out trace", 2, "did you mean --from?"),
    ("slice --from -1s -o out trace", 2, "'-1s' is not a time"),
    ("slice -o - trace", 2, "cannot go to standard output"),
    ("select --profile --list %% prog", 2, "--profile needs a value"),
    ("select %%", 2, "needs a query and a binary"),
    ("run --bufer-size=1M true", 2, "did you mean --buffer-size?"),
    ("run --filter absent true", 2, "cannot read absent"),
    ("run --config bad.ini true", 2, "bad.ini:2: bad value '0' for every"),
    ("run -- mpirun.mpich -n 2 true", 2, "put tracefit after it"),
    ("run -- ./absent", 127, "cannot run ./absent"),
    ("run -- ./bad.ini", 126, "Permission denied"),
    ("info --filter bad.ini", 1, "bad.ini:1: "),
    ("info extra", 2, "only flags"),
    ("report --path trace", 2, "unknown flag --path; did you mean --paths?"),
    ("report trace --ht", 2, "unknown flag --ht;"),
    ("report --al=no trace", 2, "unknown flag --al;"),
    ("slice --m 1s -o out trace", 2, "unknown flag --m;"),
    ("run --buffer 1M true", 2, "unknown flag --buffer;"),
    ("cc --dry gcc a.c", 2, "unknown flag --dry;"),
    ("check --Fast trace", 2, "unknown flag --Fast;"),
    ("check -x trace", 2, "unknown flag -x;"),
    ("slice trace -o", 2, "--output needs a value"),
    ("run --no-quiet=yes true", 2, "--no-quiet takes no value"),
    ("run -1 true", 2, "unknown flag -1;"),
    ("ctl -5 status", 2, "'-5' is not a process id"),
    ("check -- --all", 1, "cannot read --all"),
])
def test_errors_are_one_line(arguments, status, message):
    pathlib.Path("bad.ini").write_text("[region f]\nevery = 0\n")
    error = tracefit(*arguments.split(), status=status).stderr
    assert message in error and error.count("\n") == 1
    assert os.listdir() == ["bad.ini"]


def test_a_switch_takes_the_word_after_it_unless_that_is_the_program():
    for word in ("false", "NO"):
        assert tracefit("run", "--quiet", word, "--", "printenv", "TRACEFIT_QUIET").stdout == \
            word + "\n"
    tracefit("run", "--quiet", "false", status=1)


@pytest.mark.parametrize("flags, variable, value", [
    ("--BUFFER_size 1M", "BUFFER_SIZE", "1M"), ("--Output=My_Dir", "OUTPUT", "My_Dir"),
    ("--output=--odd", "OUTPUT", "--odd"), ("-o a -o b", "OUTPUT", "b"),
    ("--quiet --no-quiet", "QUIET", "no"), ("--no_quiet --quiet", "QUIET", "yes")])
def test_spellings_of_a_setting(flags, variable, value):
    result = tracefit("run", *flags.split(), "printenv", "TRACEFIT_" + variable)
    assert result.stdout == value + "\n"


@pytest.mark.parametrize("flags", ["-f folded -o out", "-ffolded -oout", "-f=folded -o=out",
                                   "--FORMAT=folded --Per_Thread --output out"])
def test_spellings_of_flags_after_an_operand(flags):
    tracefit("export", Archive().call(0, "work", 0, 5).write(), *flags.split(), POSIXLY_CORRECT=1)
    assert pathlib.Path("out").read_text().endswith("work 5\n")


def test_help_may_come_last_unless_it_is_the_programs():
    assert tracefit("report", "trace", "--help").stdout.startswith("usage: tracefit report")
    assert tracefit("run", "printf", "%s", "--help").stdout == "--help"


def test_a_line_end_in_an_argument_shows():
    assert "cannot read trace?: " in tracefit("report", "trace\r", status=1).stderr


@pytest.mark.parametrize("arguments", ["info", "--help", "--generate man", "cc --dry-run gcc a.c"])
def test_a_full_standard_output_is_a_failure(arguments):
    result = run("sh", "-c", f'"$0" {arguments} >/dev/full', TRACEFIT, status=1)
    assert "standard output: No space left" in result.stderr


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_is_refused(flag):
    assert "statically linked" in tracefit("run", plain(flag), status=1).stderr


def test_a_program_that_gains_rights_is_refused():
    if os.getuid() == 0:
        program = shutil.copy(plain(), "./privileged")
        os.chown(program, 65534, -1)
        os.chmod(program, 0o4755)
    else:
        program = "/usr/bin/passwd"
    assert "set-user-ID" in tracefit("run", program, "--help", status=1).stderr


def test_the_settings_page_is_current():
    table = tracefit("--generate", "markdown").stdout
    assert table in (ROOT / "docs" / "settings.md").read_text(), (
        "replace the table with what 'tracefit --generate markdown' prints")


def test_man_pages_cover_every_command_setting_and_function():
    def page(name):
        shown = run("man", "--warnings", "-l", BUILD / "packaging" / "man" / name, MANWIDTH="200")
        assert shown.stderr == ""
        return shown.stdout

    tool = page("tracefit.1")
    for command in re.findall(r"^  (\w+) ", tracefit("--help").stdout, re.M):
        assert f"tracefit {command} " in tool
    for variable in re.findall(r"^TRACEFIT_\w+", tracefit("info").stdout, re.M):
        assert variable in tool
    api = page("tracefit.3")
    for function in re.findall(r"tracefit_\w+\(", (ROOT / "include" / "tracefit.h").read_text()):
        assert function in api


@pytest.mark.parametrize("typed, offered", [
    ("se", "select"),
    ("run --buf", "--buffer-size"),
    ("run --level = f", "forceoff full"),
    ("cc --hook x", "xray"),
    ("select --pro", "--profile"),
    ("run -- prog --buf", ""),
])
def test_bash_completion(typed, offered):
    script = ('source "$1"; shift; COMP_WORDS=(tracefit "$@"); COMP_CWORD=$#; _tracefit; '
              'echo "${COMPREPLY[@]}"')
    completion = BUILD / "packaging" / "man" / "tracefit"
    assert run("bash", "-c", script, "-", completion, *typed.split()).stdout.strip() == offered
