"""Reads what depends on what from the sources and the built objects. Each check returns its faults
as lines of text. test_release_layers.py states the rules, and test_layer_checks.py plants faults.

A *module* is X.c, X.h and X.S together, with each CPU's version of them. lib/arch/CPU/F/X belongs
to lib/F/X, and lib/arch/CPU/X to lib/arch/X. A hook's flush part, lib/hooks/HOOK/flush.c, is built
into the flush library and belongs to lib/flush."""
import collections
import fnmatch
import functools
import os
import pathlib
import re
import shlex

from harness import run

# `why` names the file, and the include or the symbol. `header` is None for a symbol.
Edge = collections.namedtuple("Edge", "user used header why")
Object = collections.namedtuple("Object", "path source command")


def module(path):
    path = re.sub(r"^lib/hooks/(\w+)/flush(?=\w*\.)", r"lib/flush/\1_hook", path)
    path = re.sub(r"^lib/arch/\w+/(?=.*/)", "lib/", path)
    return os.path.splitext(re.sub(r"^lib/arch/\w+/", "lib/arch/", path))[0]


def without_comments(text):
    return re.sub(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|/\*.*?\*/|//[^\n]*""",
                  lambda match: match[1] or "\n" * match[0].count("\n"), text, flags=re.DOTALL)


def symbols(*arguments):
    """(file, name without its version, nm's letter) of each global symbol. A definition that is not
    the default version is left out, since nothing links to it."""
    found = re.findall(r"^(.+): ([^@\s]+)(@*)\S* (\w)", run("nm", "-APg", *arguments).stdout, re.M)
    return [(path, name, kind) for path, name, mark, kind in found if mark != "@" or kind in "Uwv"]


class Tree:
    """A checkout and its build. `binaries` are the libraries and programs, as Ninja names them."""

    def __init__(self, root, build, binaries):
        self.root, self.build, self.binaries = root, build, binaries
        self.texts = {str(path.relative_to(root)): without_comments(path.read_text())
                      for top in ("lib", "tools") for path in sorted((root / top).rglob("*.[chS]"))}

    @functools.cache
    def objects(self, binary):
        """All that is compiled for a binary, and for those of ours that it is linked with."""
        found = []
        for line in run("ninja", "-C", self.build, "-t", "commands", binary).stdout.splitlines():
            if match := re.search(r" -o (\S+\.o) -c (\S+)$", line):
                source = (self.build / match[2]).resolve()
                top = self.build if source.is_relative_to(self.build) else self.root
                found.append(Object(self.build / match[1], str(source.relative_to(top)), line))
        assert found, f"nothing is compiled for {binary}"
        return found

    def includes(self):
        known = {module(name) for name in self.texts}
        for name, text in self.texts.items():
            for header in re.findall(r'^\s*#\s*include "(.+)"', text, re.M):
                places = [os.path.dirname(name), os.path.dirname(module(name)), "lib", "tools",
                          "lib/arch"]
                # What is in none of them is public or generated.
                for used in (module(os.path.normpath(f"{place}/{header}")) for place in places):
                    if used in known:
                        yield Edge(module(name), used, header, f"{name} includes {header}")
                        break

    def references(self, binary):
        sources = {str(one.path): one.source for one in self.objects(binary)}
        table = symbols(*sources)
        definers = collections.defaultdict(list)
        for path, name, kind in table:
            if kind not in "Uwv":
                definers[name].append(path)
        for path, name, kind in table:
            if kind in "Uwv":
                # Two libraries may each have a symbol of the name. The user's own is meant.
                own = [one for one in definers[name]
                       if os.path.dirname(one) == os.path.dirname(path)]
                for definer in own or definers[name]:
                    yield Edge(module(sources[path]), module(sources[definer]), None,
                               f"{sources[path]} uses {name} of {sources[definer]}")

    @functools.cached_property
    def edges(self):
        edges = [*self.includes(), *(edge for binary in self.binaries
                                     for edge in self.references(binary))]
        return [edge for edge in dict.fromkeys(edges) if edge.user != edge.used]


def shortest_cycle(graph, start):
    paths, seen = collections.deque([[start]]), set()
    while paths:
        path = paths.popleft()
        for node in graph.get(path[-1], ()):
            if node == start:
                return path
            if node not in seen:
                seen.add(node)
                paths.append(path + [node])
    return None


def cycles(edges, node_of=lambda name: name):
    """The shortest cycle through each node that is on one, with what makes each of its edges."""
    graph = collections.defaultdict(lambda: collections.defaultdict(list))
    for edge in edges:
        if node_of(edge.user) != node_of(edge.used):
            graph[node_of(edge.user)][node_of(edge.used)].append(edge.why)
    faults, found = [], filter(None, (shortest_cycle(graph, start) for start in sorted(graph)))
    for cycle in {frozenset(cycle): cycle for cycle in found}.values():
        lines = ["cycle: " + " -> ".join(cycle + cycle[:1])]
        for user, used in zip(cycle, cycle[1:] + cycle[:1]):
            reasons = graph[user][used]
            lines += [f"  {user} -> {used}", *(f"      {why}" for why in reasons[:6])]
            lines += [f"      and {len(reasons) - 6} more"] * (len(reasons) > 6)
        faults.append("\n".join(lines))
    return faults


def layer_of(name, layers):
    """The innermost of the folders or modules in `layers` that holds the module."""
    return max((layer for layer in layers if f"{name}/".startswith(f"{layer}/")), key=len,
               default=None)


def against_the_order(edges, may_use):
    """`may_use` maps each layer to the folders and modules that it may use besides itself."""
    faults = []
    for edge in edges:
        layer = layer_of(edge.user, may_use)
        if not layer:
            faults.append(f"{os.path.dirname(edge.user)} is in no layer")
        elif layer_of(edge.used, may_use) != layer and not layer_of(edge.used, may_use[layer]):
            faults.append(f"{layer} may not use {os.path.dirname(edge.used)}: {edge.why}")
    return sorted(set(faults))


def between_siblings(edges, parent):
    """The edges from one folder of `parent` to another."""
    def child(name):
        match = re.match(rf"{parent}/(\w+)/", name)
        return match and match[1]

    return [edge.why for edge in edges
            if child(edge.user) and child(edge.used) not in (None, child(edge.user))]


def debug_entries(path):
    """The DWARF of an object: offset -> attributes, with "tag" and "children" among them."""
    entries, parents = {}, {}
    for line in run("readelf", "--debug-dump=info", path).stdout.splitlines():
        if match := re.match(r" <(\d+)><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
            entry = entries[f"<0x{match[2]}>"] = {"tag": match[3], "children": []}
            depth = int(match[1])
            parents[depth] = entry
            if depth:
                parents[depth - 1]["children"].append(entry)
        elif match := re.match(r" +<\w+> +DW_AT_(\w+) *: (?:\(.*?\): )?(.*)", line):
            entry[match[1]] = match[2]
    return entries


def stored_functions(path, source):
    """The function pointers that the object's writable static variables hold or lead to, by way of
    members, arrays and pointers. One is called TAG.MEMBER, or else FILE:VARIABLE[.MEMBER]."""
    entries, seen = debug_entries(path), set()

    def is_constant(entry):
        kind = entries.get(entry.get("type"), {"tag": "void"})
        return kind["tag"] == "const_type" or (
            kind["tag"] in ("array_type", "typedef", "volatile_type") and is_constant(kind))

    def within(entry, name):
        kind = entries.get(entry.get("type"))
        if kind is None:
            return
        if kind["tag"] == "subroutine_type":
            yield name
        elif kind["tag"] not in ("structure_type", "union_type"):
            yield from within(kind, name)
        elif (key := (entry["type"], kind.get("name", name))) not in seen:
            seen.add(key)
            for member in kind["children"]:
                yield from within(member, f"{key[1]}.{member.get('name', '')}".rstrip("."))

    for entry in entries.values():
        if entry["tag"] == "variable" and re.search(
                r"DW_OP_addrx?\b(?!.*stack_value)|tls_address", entry.get("location", "")):
            entry = {**entries.get(entry.get("specification") or entry.get("abstract_origin"), {}),
                     **entry}
            if not is_constant(entry):
                name = f"{os.path.basename(source)}:{entry.get('name')}"
                yield from ((slot, entry.get("name")) for slot in within(entry, name))


def unlisted_pointers(objects, allowed):
    """`allowed` has patterns for the names that stored_functions gives. Each must be needed."""
    slots = {}
    for one in objects:
        if one.source.endswith(".c"):
            for slot, variable in stored_functions(one.path, one.source):
                slots.setdefault(slot, f"{slot} holds a function ({variable} in {one.source})")
    listed = {pattern: fnmatch.filter(slots, pattern) for pattern in allowed}
    return [fault for slot, fault in sorted(slots.items())
            if not any(slot in found for found in listed.values())] + [
        f"{pattern} is allowed, but there is none" for pattern in allowed if not listed[pattern]]


# Inline assembly that only names a symbol, or is empty, suits every CPU.
PORTABLE_ASSEMBLY = re.compile(
    r'\) __asm__\("\w+"\)|__asm__\("\.symver |__asm__( volatile)?\(""\s*[:)]')
ONE_CPU = re.compile(r"\b(__asm__|__asm|asm)\b|\b__(x86_64|amd64|i386|aarch64|powerpc64)__\b|"
                     r"\bREG_[RE]\w\w?\b|\buc_mcontext\b|\b__builtin_ia32_|intrin\.h>|<cpuid\.h>")


def cpu_specific_code(tree):
    faults = []
    for name, text in tree.texts.items():
        if name.startswith("lib/arch/"):
            continue
        if name.endswith(".S"):
            faults.append(f"{name} is assembly")
            continue
        faults += [f"{name}:{number}: {line.strip()}"
                   for number, line in enumerate(text.splitlines(), 1)
                   if ONE_CPU.search(PORTABLE_ASSEMBLY.sub("", line))]
    return faults


def overrides(tree, binary):
    """Name -> source, of each symbol that the binary exports and libc or libgcc does too."""
    system = [run("gcc", f"-print-file-name={name}").stdout.strip()
              for name in ("libc.so.6", "libm.so.6", "libgcc_s.so.1")]
    theirs, ours = ({name for _, name, kind in symbols("-D", "--defined-only", *files)
                     if kind != "A"} for files in (system, [tree.build / binary]))
    sources = {str(one.path): one.source for one in tree.objects(binary)}
    return {name: sources[path] for path, name, _ in symbols("--defined-only", *sources)
            if name in theirs and name in ours}


def overrides_outside(tree, binary, folder):
    return {name: source for name, source in overrides(tree, binary).items()
            if not layer_of(module(source), [folder])}


def tags_defined_twice(tree):
    places = collections.defaultdict(dict)
    for name, text in tree.texts.items():
        for tag in re.findall(r"\b(?:struct|union|enum)\s+(?:\w+\(.*\)\s+)?(\w+)\s*\{", text):
            # The versions of one file for several CPUs define a tag once.
            places[tag][module(name), name[-1]] = name
    return [f"{tag}: {', '.join(files.values())}" for tag, files in sorted(places.items())
            if len(files) > 1]


def without_cet(tree, binary):
    """What would cost the binary its CET mark, were it built with CFLAGS=-fcf-protection. The
    linker keeps the mark if every object has it, and Debian 12's crti.o does not: so this looks
    at our own objects. The compiler marks those of C, unless a flag of ours tells it not to."""
    faults, rebuilt = [], pathlib.Path("cet.o").resolve()
    for one in tree.objects(binary):
        if one.source.endswith(".c") and "-fcf-protection" not in one.command:
            continue
        words = shlex.split(re.sub(r" -MD .*| -o \S+ -c .*", "", one.command))
        first = next(i for i, word in enumerate(words + ["-"]) if word.startswith("-"))
        run("env", "-C", tree.build, *words[:first], "-fcf-protection", *words[first:],
            "-o", rebuilt, "-c", one.command.split()[-1])
        if "IBT, SHSTK" not in run("readelf", "--notes", rebuilt).stdout:
            faults.append(f"{one.source} is not marked for IBT and SHSTK")
        # A call through the PLT is an indirect jump.
        for name in re.findall(r"FUNC +(?:GLOBAL|WEAK) +DEFAULT +\d+ (\w+)$",
                               run("readelf", "-sW", rebuilt).stdout, re.M):
            code = run("objdump", f"--disassemble={name}", rebuilt).stdout
            if not re.search(r">:\n.*endbr64", code) and ">:\n" in code:
                faults.append(f"{name} in {one.source} does not begin with endbr64")
    return faults
