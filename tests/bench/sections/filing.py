"""filing one note with no model; medians"""

import itertools
import shutil
import time

import measure
from vaults import Prose, Vault, generate, note_path

NUMBERS = itertools.count()


def column(vault, text, edited):
    vault.job("Filing", "for-each: Inbox\nmodel: none\nfill: [folder, tags]\npermission: vault\nconfidence: 0%", "")
    vault.run("run", "--due")

    def file_one(before=lambda: None):
        before()
        vault.write(f"Inbox/Capture {next(NUMBERS)}.md", text)
        time.sleep(1)  # as `settle` would make it wait
        return vault.run("run", "Filing")

    def forget():
        shutil.rmtree(vault.state / "filing", ignore_errors=True)

    def edit():
        for path in edited:
            vault.write(path, (vault.path / path).read_text() + "\nMore.\n")

    return [measure.median(file_one(before) for _ in range(5)) for before in (forget, lambda: None, edit)]


def rows():
    garden, large = Vault("knowledge-garden"), Vault()
    cards = sorted(file.relative_to(garden.path) for file in (garden.path / "Cards").rglob("*.md"))
    generate(large, 60_000)
    yield "Whole process", "knowledge-garden", "60,000 notes"
    yield from zip(
        ["Training, and filing one note", "Once trained", "After five edits"],
        column(garden, "今天练了深蹲和硬拉，注意热身和蛋白质摄入。", cards[:5]),
        column(large, Prose(3).words(60), [note_path(number) for number in range(5)]),
    )
