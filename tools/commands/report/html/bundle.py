"""Joins the page's files into one, and writes that as the C arrays of template.h.

usage: bundle.py INDEX.html OUTPUT.c DEPFILE

Scripts may use `import {a, b} from "./x.js";` and `export` before a declaration, without cycles.
"""
import pathlib
import re
import sys

IMPORT = re.compile(r'^import (\{[^}]*\})\s+from "\./([\w.]+)";$', re.MULTILINE)
EXPORT = re.compile(r"^export (?=(?:const|function|class) (\w+))", re.MULTILINE)
DATA = '<script type="application/json" id="data">'


class Bundle:
    def __init__(self, index: pathlib.Path) -> None:
        self.folder = index.parent
        self.sources: list[pathlib.Path] = []
        self.modules: dict[str, str] = {}
        page = re.sub(r'<link rel="stylesheet" href="(.*?)">',
                      lambda match: f"<style>\n{self.read(match[1])}</style>",
                      self.read(index.name))
        self.page = re.sub(r'<script type="module" src="(.*?)">',
                           lambda match: f'<script type="module">\n{self.script(match[1])}', page)

    def read(self, name: str) -> str:
        self.sources.append(self.folder / name)
        return self.sources[-1].read_text(encoding="utf-8")

    def add_module(self, name: str) -> None:
        """Adds it after those it imports, as a function that returns its exports."""
        if name in self.modules:
            return
        text = self.read(name)
        if re.search("</script|<!--", text, re.IGNORECASE):
            sys.exit(f"{name} has text that would end an inline script")
        for _, needed in IMPORT.findall(text):
            self.add_module(needed)
        body = EXPORT.sub("", IMPORT.sub(r'const \1 = modules["\2"];', text))
        exports = ", ".join(EXPORT.findall(text))
        self.modules[name] = f'modules["{name}"] = (() => {{\n{body}return {{{exports}}};\n}})();\n'

    def script(self, name: str) -> str:
        self.add_module(name)
        return "const modules = {};\n" + "".join(self.modules.values())


def c_array(name: str, text: str) -> str:
    lines = ("".join(f"{byte}," for byte in line) for line in text.encode().splitlines(True))
    return f"const unsigned char {name}[] = {{\n" + "\n".join(lines) + "0};\n"


def main(index: pathlib.Path, output: pathlib.Path, depfile: pathlib.Path) -> None:
    bundle = Bundle(index)
    head, tail = bundle.page.split(DATA)
    output.write_text('#include "commands/report/html/template.h"\n' +
                      c_array("tf_page_head", head + DATA) + c_array("tf_page_tail", tail))
    names = [str(path).replace(" ", "\\ ") for path in [output, *bundle.sources]]
    depfile.write_text(f"{names[0]}: {' '.join(names[1:])}\n")


if __name__ == "__main__":
    main(*map(pathlib.Path, sys.argv[1:]))
