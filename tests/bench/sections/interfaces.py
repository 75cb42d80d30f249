"""each command and tool on generated vaults; for a template and MCP, the time of one call among ten"""

import itertools
import json
import subprocess
import time

import measure
from standin import StandIn
from vaults import BINARY, Vault, generate, note_path, title

CALLS = 10
fresh = itertools.count(2000)

TOOLS = [
    ("search", lambda: {"query": "boundary layer transition at hypersonic speed"}),
    ("match", lambda: {"pattern": "slipstream wing"}),
    ("read", lambda: {"path": title(7)}),
    ("links", lambda: {"path": title(7), "depth": 2}),
    ("list", lambda: {"where": "tag:#t3 [status:open]", "show": ["status"]}),
    ("list", lambda: {"show": ["orphans"]}),
    ("list", lambda: {"show": ["broken-links"]}),
    ("tasks", lambda: {"due": "2027-01-03"}),
    ("create", lambda: {"path": f"New/{next(fresh)}.md", "content": "Text."}),
    ("edit", lambda: {"path": note_path(next(fresh)), "new": "More."}),
    ("properties", lambda: {"path": note_path(next(fresh)), "add_tags": ["seen"]}),
    ("patch", lambda: {"patch": f"*** Begin Patch\n*** Add File: New/{next(fresh)}.md\n+Text.\n*** End Patch"}),
    ("canvas", lambda: {"path": f"New/{next(fresh)}.canvas", "nodes": [{"type": "text", "text": "Text."}]}),
    ("move", lambda: {"from": note_path(number := next(fresh)), "to": f"Moved/{number}.md"}),
    ("delete", lambda: {"path": note_path(next(fresh))}),
]
COMMANDS = [["index"], ["check"], ["run", "--due"], ["runs"], ["approvals"], ["audit"], ["cost"], ["doctor"], ["ask", "Why?"]]


def label(name, arguments):
    return f"`{name}`" + (f" {arguments['show'][0]}" if name == "list" and "where" not in arguments else "")


def through_cli(vault, name, arguments):
    return measure.median(vault.run("tool", name, json.dumps(arguments()), "--permission", "full") for _ in range(3))


def through_template(vault, name, arguments):
    calls = (", ".join(f"{key}={json.dumps(value)}" for key, value in arguments().items()) for _ in range(CALLS))
    body = "".join(f"{{% set _ = {name}({call}) %}}" for call in calls)
    vault.job("Calls", f"model: none\npermission: full\nallowed-tools: [{name}]", body)
    return vault.run("run", "Calls").wall / CALLS


class Mcp:
    def __init__(self, child):
        self.child, self.ids = child, itertools.count()
        self.ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}})
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        self.child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.child.stdin.flush()

    def ask(self, method, params):
        self.send({"id": next(self.ids), "method": method, "params": params})
        reply = json.loads(self.child.stdout.readline())
        assert not reply["result"].get("isError"), reply

    def time(self, name, arguments):
        started = time.monotonic()
        for _ in range(CALLS):
            self.ask("tools/call", {"name": name, "arguments": arguments()})
        return (time.monotonic() - started) / CALLS


def column(notes):
    vault = Vault(model=StandIn(), max_permission="full")
    generate(vault, notes)
    vault.run("index")
    with measure.running([BINARY, "mcp", "--permission", "full"], vault.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        mcp = Mcp(child)
        for name, arguments in TOOLS:
            cli = through_cli(vault, name, arguments)
            times = map(measure.seconds, (cli.wall, through_template(vault, name, arguments), mcp.time(name, arguments)))
            yield label(name, arguments()), " / ".join(times) + f", {cli.megabytes:.0f} MB"
    for command in COMMANDS:
        cost = vault.repeat(*command, times=3)
        yield f"`vaultrun {' '.join(command)}`", f"{measure.seconds(cost.wall)}, {cost.megabytes:.0f} MB"
    cost = vault.run("tool", "move", '{"from": "Hub.md", "to": "Centre.md"}', "--permission", "full")
    assert "[[Centre]]" in (vault.path / note_path(1999)).read_text()
    yield "`move` with 2,000 backlinks", cost
    yield "Its undo", vault.run("undo", vault.json("runs")[0]["run_id"])


def rows():
    yield "CLI / template / MCP", "6,000 notes", "60,000 notes"
    for (name, small), (_, large) in zip(list(column(6_000)), column(60_000)):
        yield name, small, large
