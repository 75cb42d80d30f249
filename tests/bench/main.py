"""Runs the named sections of the benchmark, or all of them, and prints a markdown table for each."""

import importlib
import sys
import tempfile
import time

SECTIONS = ["requests", "process", "idle", "bulk", "filing", "upkeep", "interfaces", "queries", "scale", "soak", "limits"]

tempfile.tempdir, *wanted = sys.argv[1:]
if unknown := set(wanted) - {*SECTIONS, "live", "hot_code"}:
    sys.exit(f"no such section: {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}, or live or hot_code alone")

for name in wanted or SECTIONS:
    section = importlib.import_module(f"sections.{name}")
    started = time.monotonic()
    print(f"\n## {name}: {section.__doc__}\n")
    for number, cells in enumerate(section.rows()):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
        if number == 0:
            print("|---" * len(cells) + "|")
    print(f"\n({time.monotonic() - started:.0f} s)")
