"""Writes the wrappers of one MPI library, from functions.ini and that library's own mpi.h.

usage: generate.py TABLE DIRECTORY NAME COMPILER [FLAG...]

NAME is openmpi or mpich. These files appear in DIRECTORY:

  functions.h  a number and a description for each function (see library/descriptions.h)
  stubs.c      the symbols that need no MPI type (see wrappers/stubs.h)
  wrappers.c   the functions that the table gives code for (see call/call.h)

It has to run on Python 3.6, which RHEL 8 has.
"""
import configparser
import fnmatch
import pathlib
import re
import subprocess
import sys
from typing import Dict, List

BANNER = "/* Written by lib/mpi/generate.py. */\n"
PROTOTYPE = re.compile(r"\bint\s+MPI_([A-Z][a-z0-9_]+)\s*\(([^()]*)\)")
MIN_WORDS = 6  # TF_MPI_MIN_WORDS
MAX_WORDS = 18  # TF_MPI_MAX_WORDS
SYMBOL_SIZE = 54  # of struct tf_mpi_procedure

# The procedures of Fortran 2008 that stand for one C function, and for its large-count form. MPICH
# 4.0 has the names with "large". Those with "ts" exist only where there is a buffer of any type.
F08_SUFFIXES = ["_f08_", "_f08ts_"]
F08_LARGE_SUFFIXES = {"openmpi": ["_c_f08_", "_c_f08ts_"],
                      "mpich": ["_c_f08_", "_c_f08ts_", "_f08_large_", "_f08ts_large_"]}
F08_PROFILING_PREFIX = {"openmpi": "pmpi_", "mpich": "pmpir_"}

Rules = Dict[str, Dict[str, str]]  # by pattern


class Function:
    def __init__(self, name: str, types: List[str]) -> None:
        self.name = name
        self.base = re.sub("_c$", "", name)
        self.types = types
        self.rule: Dict[str, str] = {}

    @property
    def has_code(self) -> bool:
        return "parameters" in self.rule

    def says(self, key: str) -> bool:
        return self.rule.get(key) == "yes"


def parameter_type(declaration: str) -> str:
    """`const int counts[]` gives `const int *`. Both libraries name nearly all parameters."""
    plain, bracket, _ = declaration.strip().partition("[")
    named = re.fullmatch(r"(.*[\w*][\s*]+|.*\*)\w+\s*", plain)
    return (named.group(1) if named else plain).strip() + (" *" if bracket else "")


def declared_functions(compiler: List[str]) -> Dict[str, Function]:
    header = subprocess.run([*compiler, "-E", "-P", "-x", "c", "-"], input="#include <mpi.h>\n",
                            stdout=subprocess.PIPE, universal_newlines=True,
                            check=True).stdout
    functions = {}
    for name, parameters in PROTOTYPE.findall(header):
        types = [parameter_type(one) for one in parameters.split(",")]
        functions[name] = Function(name, [] if types == ["void"] else types)
    return functions


def collective_rules(name: str, rule: Dict[str, str]) -> Rules:
    """The blocking, non-blocking and persistent forms of one collective."""
    has_root = "ONE" in rule["collective"]
    parameters = rule.get("parameters", "") + (" root comm" if has_root else " comm")
    in_place = "c.in_place = data == MPI_IN_PLACE;\n" if "data" in parameters.split() else ""
    after = ("struct tf_mpi_collective c;\n"
             f"if (tf_mpi_collective(&c, result, TF_MPI_OP_{name.upper()}, comm, "
             f"{'root' if has_root else 0})) {{\n{indented(in_place + rule.get('bytes', ''))}}}\n")
    waits = (f"collective TF_OPEN_COLLECTIVE, comm, TF_MPI_OP_{name.upper()}, "
             f"{'root' if has_root else 0}")
    forms = [(name, "", "posted(&call, &c, NULL)"),
             ("I" + name.lower(), " request", "posted(&call, &c, request)"),
             (name + "_init", " _ request", "prepared(&call, &c, request)")]
    return {form: {"class": "COLLECTIVE", "role": rule["collective"],
                   "parameters": parameters + more,
                   "waits": waits if form == name else "",
                   "after": f"{after}tf_mpi_collective_{last}"}
            for form, more, last in forms}


def read_rules(path: str) -> Rules:
    table = configparser.ConfigParser(interpolation=None, delimiters=("=",))
    table.read(path, encoding="utf-8")
    rules: Rules = {}
    for section in table.sections():
        for pattern in (section + " " + table[section].get("also", "")).split():
            rules.setdefault(pattern, {}).update(table[section])
    for name, rule in list(rules.items()):
        if "collective" in rule:
            rules.update(collective_rules(name, rule))
    return rules


def wrapped_functions(rules: Rules, compiler: List[str]) -> List[Function]:
    functions = declared_functions(compiler)
    for function in functions.values():
        for pattern, rule in rules.items():
            if fnmatch.fnmatchcase(function.base, pattern):
                function.rule.update(rule)
        if "before" in function.rule or "after" in function.rule:
            function.rule.setdefault("parameters", "...")
        if function.has_code:
            names = function.rule["parameters"]
            unnamed = len(function.types) - len(names.split()) + 1
            function.rule["parameters"] = names.replace("...", "_ " * unnamed)
            if len(function.rule["parameters"].split()) != len(function.types):
                sys.exit(f"functions.ini: MPI_{function.name} has {len(function.types)} parameters")
    return [functions[name] for name in sorted(functions) if not functions[name].says("skip")]


def words(count: int, prefix: str = "") -> str:
    return ", ".join(f"{prefix}a{i}" for i in range(count))


def declaration(c_name: str, count: int) -> str:
    return f"TF_EXPORT tf_word {c_name}({words(count, 'tf_word ') or 'void'})"


def forward(c_name: str, count: int, callee: str, subject: str) -> str:
    size = MIN_WORDS if count <= MIN_WORDS else MAX_WORDS
    return (f"{declaration(c_name, count)}\n{{\n"
            f"    return {callee}({subject}, TF_MPI_SITE, {count}, "
            f"(const tf_word[{size}]){{{words(count) or '0'}}});\n}}\n")


def fortran_names(function: Function, mpi: str) -> List[List[str]]:
    """For each Fortran procedure, the symbols that compilers may give it."""
    if function.rule.get("fortran") == "no":
        return []
    stem, is_large = function.base.lower(), function.name != function.base
    has_buffer = any("void" in one for one in function.types)
    names = [[prefix + stem + suffix] for prefix in ("mpi_", F08_PROFILING_PREFIX[mpi])
             for suffix in (F08_LARGE_SUFFIXES[mpi] if is_large else F08_SUFFIXES)
             if has_buffer or "ts" not in suffix]
    ends = [] if is_large else ["", "_cptr"] if function.rule.get("fortran") == "cptr" else [""]
    stems = [prefix + stem + end for prefix in ("mpi_", "pmpi_") for end in ends]
    return names + [[one + "_", one + "__", one, one.upper()] for one in stems]


def stubs_of(function: Function, mpi: str) -> str:
    name, count = function.name, len(function.types)
    wrapper = f"wrapper_{name}" if function.has_code else "0"
    text = f'void {wrapper}(void) __asm__("MPI_{name}");\n' if function.has_code else ""
    text += forward(f"PMPI_{name}", count, "tf_mpi_call_profiling", f"TF_MPI_{name}, {wrapper}")
    if not function.has_code:
        text += forward(f"MPI_{name}", count, "tf_mpi_call_plain", f"TF_MPI_{name}")

    # Fortran adds the error code, and the length of each string.
    count += 1 + sum("char" in one for one in function.types)
    assert count <= MAX_WORDS
    for first, *others in fortran_names(function, mpi):
        assert len(first) < SYMBOL_SIZE
        text += (f"static struct tf_mpi_procedure procedure_{first} = "
                 f'{{0, TF_MPI_{name}, "{first}"}};\n')
        text += forward(f"fortran_{first}", count, "tf_mpi_call_fortran", f"&procedure_{first}")
        # Before binutils 2.35, a symbol can have only one versioned name.
        text += "".join(f'{declaration("fortran_" + one, count)} '
                        f'__attribute__((alias("fortran_{first}")));\n' for one in others)
        text += "".join(f'TF_MPI_UNLINKABLE(fortran_{one}, "{one}");\n' for one in [first, *others])
    return text


def description(function: Function) -> str:
    flags = [f"TF_MPI_{key.upper()}" for key in ("polls", "calls_back") if function.says(key)]
    flags += ["TF_MPI_HAS_CODE"] if function.has_code else []
    flags += ["TF_MPI_MAY_WAIT"] if any(around_target(function)) else []
    return (f'    {{"PMPI_{function.name}", TF_CLASS_MPI_{function.rule["class"]}, '
            f'TF_ROLE_{function.rule["role"]}, {" | ".join(flags) or 0}}}, \\\n')


def indented(code: str) -> str:
    return "".join(f"    {line}\n" for line in (code.strip() + ";").splitlines()) if code else ""


def around_target(function: Function) -> List[str]:
    """The code that notes what it waits for, and the code that takes that back."""
    how, _, arguments = function.rule.get("waits", "").partition(" ")
    if not how and function.rule["role"] == "FUNCTION":
        return ["", ""]
    if not how and function.rule["role"] == "POINT2POINT":
        return ["", "tf_mpi_note_progress()"]
    if how in ("", "other"):
        return ["tf_mpi_open(call.region, TF_OPEN_OTHER)", "tf_mpi_close_call()"]
    return [f"tf_mpi_open_{how}({', '.join(filter(None, ['call.region', arguments]))})",
            "" if function.says("polls") else "tf_mpi_close_call()"]


def wrapper_of(function: Function) -> str:
    name, count, rule = function.name, len(function.types), function.rule
    after = rule.get("after", "")
    if "&call" not in after:
        after += ";\ntf_mpi_return(&call)"
    names = rule["parameters"].split()
    typed = "".join(f"    {type_} {one} = ({type_})a{i};\n"
                    for i, (type_, one) in enumerate(zip(function.types, names)) if one != "_")
    arguments = ", ".join(f"a{i}" if one == "_" else f"(tf_word){one}"
                          for i, one in enumerate(names))
    target = f"((tf_word (*)({', '.join(['tf_word'] * count) or 'void'}))call.target)"
    opening, closing = around_target(function)
    watch = cancel = ""
    for key, kind in ("sends", "SEND"), ("receives", "RECEIVE"):
        if key in rule:
            watch += f"    unsigned {key} = tf_mpi_watch(TF_KIND_{kind}, comm, {rule[key]});\n"
            cancel += f"        tf_mpi_cancel_watch({key});\n"
    if "starts" in rule:
        started = rule["starts"]
        watch += f"    bool starts = tf_mpi.threaded && tf_mpi_watch_starts({started});\n"
        cancel += f"        if (starts)\n            tf_mpi_cancel_start_watches({started});\n"
    return (f'{declaration("wrapper_" + name, count)} __asm__("MPI_{name}");\n'
            f"{declaration('wrapper_' + name, count)}\n{{\n"
            f"{typed}{watch}    struct tf_mpi_call call;\n"
            f"    if (!tf_mpi_begin(&call, TF_MPI_{name}, TF_MPI_SITE, "
            f"{int(function.says('polls'))})) {{\n"
            f"{cancel}        return {target}({words(count)});\n    }}\n"
            f"{indented(rule.get('before', ''))}"
            f"{indented(opening)}"
            f"    int result = (int){target}({arguments});\n"
            f"{indented(closing)}"
            f"{indented(after)}"
            "    tf_mpi_end(&call);\n"
            "    return (tf_word)result;\n}\n")


def main() -> None:
    table, directory, mpi, *compiler = sys.argv[1:]
    rules = read_rules(table)
    wrapped = wrapped_functions(rules, compiler)
    coded = [one for one in wrapped if one.has_code]
    skipped = [pattern for pattern, rule in rules.items() if rule.get("skip") == "yes"]
    files = {
        "functions.h":
            "#pragma once\nenum tf_mpi_id {\n" +
            "".join(f"    TF_MPI_{one.name},\n" for one in wrapped) + "    TF_MPI_N\n};\n"
            "#define TF_MPI_DESCRIPTIONS \\\n" + "".join(map(description, wrapped)) +
            "\n#define TF_MPI_SKIPPED " + ", ".join(f'"{one}"' for one in skipped) + "\n",
        "stubs.c":
            '#include "mpi/wrappers/stubs.h"\n\n' +
            "\n".join(stubs_of(one, mpi) for one in wrapped),
        "wrappers.c":
            '#include "mpi/wrappers/wrappers.h"\n\n' + "\n".join(map(wrapper_of, coded)),
    }
    for name, text in files.items():
        (pathlib.Path(directory) / name).write_text(BANNER + text, encoding="utf-8")


if __name__ == "__main__":
    main()
