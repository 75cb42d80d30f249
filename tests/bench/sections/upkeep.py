"""renaming a property in all the notes of knowledge-garden, as one change"""

from standin import StandIn
from vaults import Vault


def rows():
    yield "Step", "Cost", "Result"
    vault = Vault("knowledge-garden", StandIn(lambda request: "Unused."))
    notes = lambda: {note: note.read_bytes() for note in vault.path.rglob("*.md") if "Automation" not in note.parts}
    before = notes()
    vault.job("Rename", "model: none\nallowed-tools: [rename]", '{{ rename(property="title", to="heading") }}')
    vault.run("run", "--due")

    cost = vault.run("run", "Rename")
    [approval] = (vault.path / "Automation/Approvals").glob("*.md")
    yield "Propose", cost, f"one approval note of {approval.stat().st_size:,} bytes"

    cost = vault.run("approve", vault.json("approvals")[0]["id"])
    yield "Apply", cost, f"{sum(text != before[note] for note, text in notes().items()):,} notes changed"

    cost = vault.run("undo", vault.json("runs")[0]["run_id"])
    assert notes() == before
    yield "Undo", cost, "identical bytes"
