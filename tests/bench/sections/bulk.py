"""tagging 1,000 notes of knowledge-garden with an instant model, applied and journalled"""

import re

from standin import StandIn, turn_of
from vaults import Prose, Vault

NOTES = 1000


def tag_attached_note(request):
    if turn_of(request):
        return "Tagged."
    path = re.search(r"Inbox/[^\"\\]+\.md", str(request["messages"]))[0]
    return [("properties", {"path": path, "add_tags": ["seen"]})]


def rows():
    yield "Pass", "Cost", "Notes a second", "Requests"
    model, prose = StandIn(tag_attached_note), Prose(seed=3)
    vault = Vault("knowledge-garden", model)
    for number in range(NOTES):
        vault.write(f"Inbox/{number}.md", prose.words(200) + "\n")
    vault.job("Tag", "for-each: Inbox\ntrigger: changed\npermission: vault\nallowed-tools: [properties]", "Tag this note.")
    vault.release_backlog()

    cost = vault.run("run", "--due")
    assert all("seen" in note.read_text() for note in (vault.path / "Inbox").glob("[0-9]*.md"))
    yield "All of them", cost, f"{NOTES / cost.wall:.0f}", f"{len(model.take()):,}, two for each note"

    for number in range(10):
        vault.write(f"Inbox/{number * 97}.md", prose.words(200) + "\n")
    yield "Again, after 10 notes changed", vault.run("run", "--due"), "", len(model.take())
    yield "Again, with no change", vault.run("run", "--due"), "", len(model.take())
    yield "Undo of the first pass", vault.run("undo", vault.json("runs")[1]["run_id"], exits=None), "", len(model.take())
