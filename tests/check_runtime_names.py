#!/usr/bin/python3
"""Checks, from the top of the tree, that only a runtime's own files and the two lists name it.

Identifiers, includes and strings in bpf/ and user/ count. Comments and the help are prose.
"""
import re
import sys
from pathlib import Path

RUNTIMES = Path("user/runtimes")
LISTS = [RUNTIMES / "list.c", Path("bpf/runtimes/list.h")]
PROSE = [Path("user/cli/help.txt")]
# What the products are also called. The folders, the list and each `.name` give the rest.
OTHER_NAMES = {"java", "jvm", "jdk", "python", "coreclr", "graal", "beam", "nodejs",
               "runtime_node", "node_modules", "jsc", "javascriptcore", "zend", "opcache", "yjit"}
# These are the parts of other words too. Any other name counts wherever it stands.
WHOLE_WORDS = {"v8", "bun", "deno", "beam", "java", "jsc", ".net"}
# Trees have nodes, so this counts only in the text of a string.
IN_STRINGS = {"node"}

STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
TOKEN = re.compile(rf"(?P<comment>/\*.*?\*/|//[^\n]*|<!--.*?-->)|(?P<string>{STRING})|\w+", re.S)


def find_names(folders):
    names = {*folders, *OTHER_NAMES, *re.findall(r"\beach\((\w+)\)", LISTS[0].read_text())}
    for source in RUNTIMES.glob("*/*.c"):
        names.update(re.findall(r'struct runtime \w+ = \{\s*\.name = "(.+)"', source.read_text()))
    return {name.lower() for name in names} | {".net"}


def pattern_of(name):
    text = "(?i:" + re.escape(name).replace("_", "[-_ ]?") + ")"
    if name not in WHOLE_WORDS | IN_STRINGS:
        return text
    return rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])){text}(?![a-z]|(?<=[A-Z])[A-Z]|Script)"


def is_exempt(path, folders):
    if path.is_relative_to("bpf/runtimes"):
        return path in LISTS or any(re.match(rf"{name}[_.]", path.name) for name in folders)
    return path in LISTS + PROSE or any(path.is_relative_to(RUNTIMES / name) for name in folders)


def find_faults():
    folders = [path.name for path in RUNTIMES.glob("*") if path.is_dir()]
    if not folders:
        yield f"{RUNTIMES} holds no runtime; run this from the top of the tree"
        return
    names = find_names(folders)
    in_string, in_code = (re.compile("|".join(map(pattern_of, sorted(chosen))))
                          for chosen in (names, names - IN_STRINGS))
    for path in sorted([*Path("bpf").rglob("*"), *Path("user").rglob("*")]):
        if path.is_dir() or is_exempt(path, folders):
            continue
        text = path.read_text()
        for token in TOKEN.finditer(text):
            if token["comment"]:
                continue
            quoted = re.sub(r"\$\{.*?\}", "", token["string"] or "")
            if found := in_code.search(token[0]) or in_string.search(quoted):
                line = text.count("\n", 0, token.start()) + 1
                yield f"{path}:{line} names {found[0]}; move that to the runtime's own folder"


if __name__ == "__main__":
    faults = [f"check_runtime_names: {fault}" for fault in find_faults()]
    sys.exit("\n".join(faults) or None)
