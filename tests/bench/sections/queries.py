"""filtered queries on 60,000 notes, beside the `list` that gives the same notes"""

import json

from vaults import Vault, generate

BASE = """filters:
  and:
    - file.hasTag("t3")
    - status == "open"
views:
  - {type: table, name: Open, order: [file.name, status]}
"""
CALLS = [
    ("`list`", "list", {"where": "tag:#t3 [status:open]", "show": ["status"]}),
    ("A base", "query", {"base": "Open.base"}),
    ("Dataview", "query", {"dataview": 'TABLE status FROM #t3 WHERE status = "open"'}),
    ("A base of every note, sorted", "query", {"base": "views: [{order: [file.name, status], sort: [{property: status}]}]"}),
    ("Tasks", "query", {"tasks": "not done\ndue on 2027-01-03"}),
]


def rows():
    vault = Vault()
    generate(vault, 60_000)
    vault.write("Open.base", BASE)
    vault.run("index")
    chosen = [sorted(vault.json("tool", "query", json.dumps(arguments))["paths"]) for _, _, arguments in CALLS[1:3]]
    assert chosen[0] and chosen[0] == chosen[1]
    yield "Query", "60,000 notes"
    for label, tool, arguments in CALLS:
        yield label, vault.repeat("tool", tool, json.dumps(arguments), times=5)
