"""Each check of the architecture finds a planted fault, and passes its nearest sound neighbour."""
import os
import pathlib

import layers
import pytest
from harness import run


def planted(files, flags=""):
    """A tree of these files under lib/, built into one library as Meson would."""
    root = pathlib.Path.cwd()
    rules = [f"rule cc\n command = gcc -g -O2 -fPIC {flags} -o $out -c $in",
             "rule link\n command = gcc -shared -o $out $in"]
    objects = []
    for name, text in files.items():
        (root / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "lib" / name).write_text(text + "\n")
        if not name.endswith(".h"):
            objects.append(name.replace("/", "_") + ".o")
            rules.append(f"build {objects[-1]}: cc ../lib/{name}")
    (root / "build").mkdir()
    (root / "build/build.ninja").write_text(
        "\n".join([*rules, f"build lib.so: link {' '.join(objects)}\n"]))
    run("ninja", "-C", "build")
    return layers.Tree(root, root / "build", ["lib.so"])


def calls(caller, callee):
    return f"void {callee}(void); void {caller}(void) {{ {callee}(); }}"


def test_a_cycle_of_an_include_and_a_symbol():
    tree = planted({"a/x.h": '#include "a/y.h"', "a/x.c": calls("x", "outside"), "a/y.h": "",
                    "a/y.c": calls("y", "x"), "a/z.c": calls("z", "x")})
    [fault] = layers.cycles(tree.edges)
    assert "lib/a/x.h includes a/y.h" in fault and "lib/a/y.c uses x of lib/a/x.c" in fault
    assert "z" not in fault


def test_a_cpus_version_is_the_same_file():
    tree = planted({"a/x.c": calls("x", "y"), "a/y.c": calls("y", "tuned_x"),
                    "arch/x86_64/a/x.c": calls("tuned_x", "outside"),
                    "a/z.c": calls("z", "tuned_z"), "arch/x86_64/a/z.c": calls("tuned_z", "z")})
    [fault] = layers.cycles(tree.edges)
    assert "uses tuned_x of lib/arch/x86_64/a/x.c" in fault


def test_a_cycle_of_folders_without_one_of_files():
    tree = planted({"a/x.c": calls("x", "y"), "b/y.c": calls("y", "z"), "a/z.c": calls("z", "w")})
    assert layers.cycles(tree.edges) == []
    [fault] = layers.cycles(tree.edges, os.path.dirname)
    assert "lib/a -> lib/b" in fault and "lib/b/y.c uses z of lib/a/z.c" in fault


def test_a_call_upward_and_a_folder_in_no_layer():
    tree = planted({"a/x.c": calls("x", "y"), "b/y.c": calls("y", "w"), "c/z.c": calls("z", "y")})
    assert layers.against_the_order(tree.edges, {"lib/a": [], "lib/b": ["lib/a"]}) == [
        "lib/a may not use lib/b: lib/a/x.c uses y of lib/b/y.c", "lib/c is in no layer"]
    assert layers.against_the_order(
        tree.edges, {"lib/a": ["lib/b/y"], "lib/b": [], "lib/c": ["lib/b"]}) == []


def test_a_hook_that_uses_another():
    tree = planted({"hooks/a/x.c": calls("x", "y"), "hooks/b/y.c": calls("y", "shared"),
                    "hooks/shared.c": calls("shared", "w"), "hooks/b/z.c": calls("z", "y")})
    assert layers.between_siblings(tree.edges, "lib/hooks") == [
        "lib/hooks/a/x.c uses y of lib/hooks/b/y.c"]


@pytest.mark.parametrize("code, slot", [
    ("task *up;", "x.c:up"),
    ("extern task *up; task *up;", "x.c:up"),
    ("__thread task *up[2];", "x.c:up"),
    ("struct { int n; task *run; } up;", "x.c:up.run"),
    ("struct job { struct job *next; task *run; }; const struct job *up;", "job.run"),
    ("void set(task *new) { static task *up; if (up) up(); up = new; }", "x.c:up"),
    ("task f; task *const table[] = {f};", None),
    ("void each(task *visit) { struct { task *run; } walk = {visit}; walk.run(); }", None)])
def test_a_stored_function_pointer(code, slot):
    objects = planted({"a/x.c": "typedef void task(void);" + code}).objects("lib.so")
    slots = [slot] if slot else []
    assert [fault.split()[0] for fault in layers.unlisted_pointers(objects, [])] == slots
    assert layers.unlisted_pointers(objects, [*slots, "gone"]) == [
        "gone is allowed, but there is none"]


@pytest.mark.parametrize("code, is_fault", [
    ('__asm__ volatile("pause");', True), ('    __asm__("pause");', True),
    ("#ifdef __x86_64__", True), ("return registers[REG_RIP];", True),
    ("#include <immintrin.h>", True), ("__builtin_ia32_pause();", True),
    ('void f(void) __asm__("abort");', False), ('__asm__ volatile("" : : : "memory");', False),
    ('__asm__(".symver f, g@V");', False), ("/* not __x86_64__ */", False)])
def test_code_for_one_cpu(code, is_fault):
    tree = planted({"a/x.h": code, "arch/x86_64/a/x.h": code, "a/y.c": ""})
    assert layers.cpu_specific_code(tree) == [f"lib/a/x.h:1: {code.strip()}"] * is_fault


def test_assembly_outside_arch():
    tree = planted({"a/x.S": "", "arch/x86_64/y.S": ""})
    assert layers.cpu_specific_code(tree) == ["lib/a/x.S is assembly"]


def test_an_override_outside_its_folder():
    tree = planted({"a/x.c": calls("daemon", "w") + calls("_Unwind_SetIP", "w") + calls("x", "w"),
                    "interpose/y.c": calls("unshare", "w"),
                    "arch/x86_64/interpose/z.c": calls("setns", "w")})
    assert layers.overrides_outside(tree, "lib.so", "lib/interpose") == {
        "daemon": "lib/a/x.c", "_Unwind_SetIP": "lib/a/x.c"}


def test_a_tag_with_two_meanings():
    tree = planted({"a/x.c": "struct job { int a; }; struct step;",
                    "b/y.h": "struct job { long b; }; struct step { int c; };",
                    "arch/x86_64/z.h": "struct cpu { int a; };",
                    "arch/generic/z.h": "struct cpu { long a; };"})
    assert layers.tags_defined_twice(tree) == ["job: lib/a/x.c, lib/b/y.h"]


FUNCTION = ".text\n.globl f\n.type f, @function\nf: {}\nret\n.size f, .-f"


@pytest.mark.parametrize("name, code, flags, faults", [
    ("x.S", FUNCTION.format("endbr64"), "", ["lib/x.S is not marked for IBT and SHSTK"]),
    ("x.S", "#include <cet.h>\n" + FUNCTION.format(""), "",
     ["f in lib/x.S does not begin with endbr64"]),
    ("x.S", "#include <cet.h>\n" + FUNCTION.format("_CET_ENDBR"), "", []),
    ("x.c", "int x;", "-fcf-protection=none", ["lib/x.c is not marked for IBT and SHSTK"])],
    ids=["unmarked", "no endbr64", "sound", "turned off"])
def test_the_cet_mark(name, code, flags, faults):
    assert layers.without_cet(planted({name: code}, flags), "lib.so") == faults
