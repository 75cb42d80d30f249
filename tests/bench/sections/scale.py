"""ten times the size, beside a tenth of it"""

import contextlib
import json
import sqlite3
import time

import measure
from standin import StandIn
from vaults import Vault, generate, huge_note, note_path

# How each table's rows of today become those of `d` days ago.
EARLIER = {
    "ledger": {"id": "NULL", "at": "at - d * 86400000", "day": "date(day, -d || ' days')", "run": "d || run"},
    "ledger_totals": {"day": "date(day, -d || ' days')"},
    "ledger_days": {"day": "date(day, -d || ' days')"},
}


def repeat_today(vault, days):
    """A long history, made by copying the records of today's real runs to each earlier day."""
    with contextlib.closing(sqlite3.connect(vault.state / "state.db")) as db, db:
        for table, changed in EARLIER.items():
            columns = ", ".join(changed.get(name, f'"{name}"') for _, name, *_ in db.execute(f"PRAGMA table_info({table})"))
            ago = f"WITH RECURSIVE ago(d) AS (SELECT 1 UNION ALL SELECT d + 1 FROM ago WHERE d < {days})"
            db.execute(f"{ago} INSERT INTO {table} SELECT {columns} FROM ago, {table}")


def edit(vault, number):
    vault.write(note_path(number), (vault.path / note_path(number)).read_text() + "More.\n")


def cpu_of_saves(vault, watch, saves, bursts):
    """For each save, when every burst comes after the last worker has gone. The periodic walk of `watch` is left out."""
    own, before = 0, measure.cpu_so_far(watch.pid)
    for burst in range(bursts):
        start = measure.cpu_so_far(watch.pid)
        for _ in range(saves):
            edit(vault, burst)
            time.sleep(0.5)
        own += measure.cpu_so_far(watch.pid).own - start.own
        measure.wait_until_alone(watch.pid)
    workers = measure.cpu_so_far(watch.pid).children - before.children
    return f"{measure.seconds((own + workers) / saves / bursts)} CPU"


def column(factor):
    model = StandIn()
    vault = Vault(model=model)
    generate(vault, 6_000 * factor)
    yield "First index", vault.run("index")
    yield "`search`", vault.repeat("search", "boundary layer transition")

    vault.job("Triage", "for-each: Inbox", "Sum this note up.")
    vault.run("run", "--due")
    yield "A whole look, with one job", vault.repeat("run", "--due")
    with vault.watch() as watch:
        measure.wait_until_alone(watch.pid)
        yield "An edit under `watch`, with its worker and that job", cpu_of_saves(vault, watch, saves=1, bursts=8)
        yield "Each of twenty saves in a row", cpu_of_saves(vault, watch, saves=20, bursts=1)

    for number in range(20 * factor):
        source = f'for-each: Area {number % 20}\nwhere: "tag:#later{number}"' if number % 2 else 'schedule: "0 3 1 1 *"'
        vault.job(f"Job {number}", f"{source}\nrun-now: {number % 2 == 0}", "Say hello.")
    yield "First pass over the jobs, half of which run", vault.run("run", "--due")
    assert len(model.take()) == 10 * factor
    repeat_today(vault, 365)
    yield "A pass with nothing due, after a year of such runs daily", vault.repeat("run", "--due")
    yield "One-turn job", vault.repeat("run", "Job 0")
    yield "`check`", vault.repeat("check")
    yield "`cost`", vault.repeat("cost")
    with vault.watch() as watch:
        measure.wait_until_alone(watch.pid)
        yield "Idle `watch`", f"{measure.footprint(watch.pid)[0]:.0f} MB"
        yield "An edit under `watch`, with all jobs", cpu_of_saves(vault, watch, saves=1, bursts=8)
        yield "Each of twenty saves in a row, with all jobs", cpu_of_saves(vault, watch, saves=20, bursts=1)

    vault.write("Huge.md", huge_note(1_000_000 * factor))
    yield "Indexing the large note", vault.run("index")
    for tool, arguments in [("read", {"heading": "Part 500"}), ("properties", {"add_tags": ["x"]}), ("edit", {"old": "## Part 500\n", "new": "## Middle\n"})]:
        yield f"`{tool}` on it", vault.run("tool", tool, json.dumps({"path": "Huge.md", **arguments}), "--permission", "vault")

    vault = Vault(model=model, embeddings="local/vectors")
    generate(vault, 1_000 * factor, sections=10)
    yield "Indexing and embedding ten sections a note, for a sixth as many notes", vault.run("index")
    yield "Hybrid `search` over those", vault.repeat("search", "boundary layer transition")


def rows():
    yield "Work", "6,000 notes, 20 jobs, a 1 MB note", "60,000 notes, 200 jobs, a 10 MB note"
    for (name, small), (_, large) in zip(list(column(1)), column(10)):
        yield name, small, large
