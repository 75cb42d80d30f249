"""writes container/hot-code.ld from the functions that everyday work calls"""

import collections
import os
import re
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

import measure
from standin import StandIn
from vaults import BINARY, Vault

SCRIPT = Path("container/hot-code.ld")
# One more pattern is worth it if it keeps this many bytes of unused code out.
PATTERN_BYTES = 3_000
HEAD = """/* Puts the code that everyday work runs side by side, so that a process maps a third less of the
   program. It changes no behaviour, and a name that matches nothing is ignored.
   Written by `tests/bench/run hot_code`. */
"""


def callgrind(log, *args):
    return ["valgrind", "-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={log}", BINARY, *args]


def functions_in(log):
    return set(re.findall(r"^fn=([^'\n]+)", Path(log).read_text(), re.MULTILINE))


def called_by(vault, *args):
    with tempfile.NamedTemporaryFile() as log:
        measure.once(callgrind(log.name, *args), vault.env | {"PATH": os.environ["PATH"]})
        return functions_in(log.name)


def called_while_watching(vault):
    with tempfile.NamedTemporaryFile() as log:
        with measure.running(callgrind(log.name, "watch"), vault.env | {"PATH": os.environ["PATH"]}) as watch:
            for number in range(3):
                time.sleep(8)
                vault.write("Watched.md", f"Edit {number}.\n")
            watch.terminate()
            watch.wait()
        return functions_in(log.name)


def workloads():
    """What runs most often comes first, so that it maps nothing of the others."""
    vault = Vault("knowledge-garden", StandIn())
    vault.job("Line", "allowed-tools: [search, read, edit]", "Say hello.")
    vault.job("Filing", "for-each: Inbox\nmodel: none\nfill: [folder, tags]\npermission: vault\nconfidence: 0%", "")
    vault.job("Digest", 'gather: Journal\nschedule: "0 3 * * *"', "Sum these notes up.")
    vault.run("run", "--due")
    yield "Watching", called_while_watching(vault)
    for _ in range(15):
        vault.run("run", "Line")
    yield "A one-turn job", called_by(vault, "run", "Line")
    vault.write("Inbox/Capture.md", "Squats and deadlifts.")
    yield "Filing", called_by(vault, "run", "--due")
    vault.run("index")
    yield "Searching", called_by(vault, "search", "obsidian plugin")


def stem(symbol):
    """Without what differs from one build to the next."""
    return re.sub(r"17h[0-9a-f]{16}E.*|\.(constprop|isra|part|cold|llvm).*|(?<=^_R).*", "", symbol)


def cheapest_prefixes(names, hot, unused, start=""):
    """Prefixes that cover the hot ones among `names`, which alone begin with `start`, and their cost in bytes."""
    if hot.isdisjoint(names):
        return 0, []
    shared = os.path.commonprefix(names)
    whole = PATTERN_BYTES + sum(unused[name] for name in names), [start]
    if shared in hot:
        return whole
    branches = collections.defaultdict(list)
    for name in names:
        branches[name[: len(shared) + 1]].append(name)
    parts = [cheapest_prefixes(branch, hot, unused, start) for start, branch in branches.items()]
    return min(whole, (sum(cost for cost, _ in parts), [prefix for _, some in parts for prefix in some]))


def rows():
    yield "Work", "Patterns", "MB of code"
    listed = (line.split() for line in subprocess.check_output(["nm", "--size-sort", BINARY], text=True).splitlines())
    sizes = {symbol: int(size, 16) for size, kind, symbol in listed if kind in "tTW"}
    lines = []
    for work, called in workloads():
        hot, unused = {stem(symbol) for symbol in called & sizes.keys()}, collections.Counter()
        for symbol, size in sizes.items():
            unused[stem(symbol)] += 0 if symbol in called else size
        _, prefixes = cheapest_prefixes(sorted(unused), hot, unused)
        patterns = " ".join(f".text.{prefix}*" for prefix in prefixes)
        lines += [f"    /* {work} */", *textwrap.wrap(f"*({patterns})", 160, initial_indent="    ", subsequent_indent="      ", break_long_words=False)]
        covered = {symbol for symbol in sizes if symbol.startswith(tuple(prefixes))}
        yield work, len(prefixes), f"{sum(sizes.pop(symbol) for symbol in covered) / 1e6:.1f}"
    SCRIPT.write_text(HEAD + "\n".join(["SECTIONS {", "  .text.hot : {", *lines, "  }", "} INSERT BEFORE .text;", ""]))
