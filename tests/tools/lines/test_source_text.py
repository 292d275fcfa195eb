"""Source files as people have them, and as they no longer have them."""
import os
import pathlib

import pytest

from harness import tracefit
from nest import HERE, lines_text, sampled
from reports import json_report

KERNEL = (HERE / "kernel.h").read_bytes()
HOT = KERNEL.splitlines()[2]


def report_with(kernel, date=1):
    """The hot line's text and what is said of its file, if that has moved and holds `kernel`."""
    if kernel is not None:
        pathlib.Path("kernel.h").write_bytes(kernel)
        os.utime("kernel.h", (date, date))
    report = json_report(sampled(), "--search", ".")
    return report["lines"][0]["text"], " ".join(
        gap["text"] for gap in report["line_gaps"] if "kernel.h" in gap["text"])


@pytest.mark.parametrize("kernel", [
    KERNEL.replace(b"\n", b"\r\n"), KERNEL.replace(b"\n", b"\r"), b"\xef\xbb\xbf" + KERNEL,
    KERNEL.rstrip(), KERNEL.replace(b"inline", b"in\0\xff\f")], ids=range(5))
def test_line_ends_and_marks(kernel):
    assert report_with(kernel) == (HOT.decode(), "")


@pytest.mark.parametrize("line, shown", [
    ("\tä\tb \t".encode(), " " * 8 + "ä" + " " * 7 + "b"),
    (b"\x1b[2J\0\x7f\xe4\xc2\x9b", r"\x1b[2J\x00\x7f\xe4\xc2\x9b"),
    ("é".encode() * 10**6, "é" * 300 + "...")], ids=["tabs", "control", "long"])
def test_a_line_is_made_safe(line, shown):
    assert report_with(KERNEL.replace(HOT, line)) == (shown, "")
    text = lines_text(sampled(), "--search", ".")
    assert f"| {shown.strip()[:30]}" in text and "\ufffd" not in text


def test_a_file_that_is_not_the_one_that_was_compiled():
    assert report_with(KERNEL, date=2**33) == (
        HOT.decode(), "./kernel.h is newer than the code that ran, so its lines may have moved.")
    assert report_with(b"") == (None, "./kernel.h is not what was compiled: it has no line 8.")


def test_a_file_that_cannot_be_shown():
    os.mkfifo("kernel.h")
    assert report_with(None) == (None, "No text: cannot read ./kernel.h: not a regular file.")
    os.remove("kernel.h")
    assert "larger than 16 MiB" in report_with(KERNEL.ljust((16 << 20) + 1))[1]


def test_a_missing_file_and_the_longest_ending_of_its_path():
    trace = sampled("gcc", "nest.c", f"-fdebug-prefix-map={sampled().parents[1]}=/nowhere")
    text = lines_text(trace)
    assert "kernel.h:3 in divide" in text and "cannot read /nowhere/" in text and "|" not in text
    os.mkdir(trace.parent.name)
    pathlib.Path(trace.parent.name, "kernel.h").write_bytes(KERNEL)
    pathlib.Path("kernel.h").write_text("another\n" * 9)
    assert "| return x / " in lines_text(trace, "--search", trace, "--search", ".")


def test_wrong_flags():
    for flags, words in ((["--search", "none"], "'none' is none"), (["--by", "file"], "'library'"),
                         (["--lines", "--no-source"], "not both")):
        assert words in tracefit("report", *flags, sampled(), status=2).stderr
    assert json_report(sampled(), "--no-source")["lines"] == []
