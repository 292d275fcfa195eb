"""-finstrument-functions takes the address of each function, also of one that has only an inline
definition. Sleds do not."""
import pathlib

import pytest
from harness import record, tracefit

BODY = "int square(int x) { return x * x; }\n"
MAIN = "int main(int count, char **words) { return square(count) + square(count) - 2; }\n"


def link(compiler, name, *more, **options):
    return tracefit("cc", compiler.command(name), *compiler.flags, "-O2", name, *more,
                    "-o", "program", **options)


@pytest.mark.parametrize("name, words", [
    ("main.c", "static inline"), ("main.c", "extern inline"),
    ("main.c", "inline __attribute__((always_inline))"),
    ("main.c", "extern inline __attribute__((gnu_inline))"),
    ("main.cpp", "inline __attribute__((always_inline))")])
@pytest.mark.parametrize("compiler", ["gcc-8", "gcc-12", "clang-22"], indirect=True)
def test_each_kind_links(compiler, name, words):
    pathlib.Path(name).write_text(f"{words} {BODY}{MAIN}")
    link(compiler, name)
    assert record("./program").functions["main"]["calls"] == 1


@pytest.mark.parametrize("compiler", ["gcc-8", "gcc-12"], indirect=True)
def test_c99_inline_counts_with_its_external_definition(compiler):
    pathlib.Path("main.c").write_text(f"inline {BODY}{MAIN}")
    pathlib.Path("square.c").write_text(f"inline {BODY}extern inline int square(int);\n")
    link(compiler, "main.c", "square.c", "-finstrument-functions")
    assert record("./program").tree() == "main\n  square\n  square\n"


@pytest.mark.parametrize("compiler", ["gcc-8", "gcc-12"], indirect=True)
def test_c99_inline_without_one_links_when_it_is_excluded(compiler):
    pathlib.Path("main.c").write_text(f"inline {BODY}{MAIN}")
    link(compiler, "main.c", "-finstrument-functions-exclude-function-list=square")
    assert record("./program").tree() == "main\n"


@pytest.mark.parametrize("compiler", ["gcc-9", "gcc-12"], indirect=True)
def test_c99_inline_without_one_links_with_sleds(compiler):
    pathlib.Path("main.c").write_text(f"inline {BODY}{MAIN}")
    link(compiler, "main.c")
    assert record("./program").tree() == "main\n"
