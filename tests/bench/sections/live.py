"""the example jobs on the sample vault, with SmolLM2-1.7B on a real Ollama and every proposal approved"""

import datetime
import json
import os
import re
import shutil
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from vaults import Vault

OLLAMA = os.environ["VAULTRUN_TEST_OLLAMA"]
SAMPLE = Path(__file__).parents[3] / "jobs-examples/sample-vault"
MARKUP = re.compile(r'</?(think|tool_call|tool_response|tools|data)\b|<\||"arguments"|\[E\d+\]|NOTHING_TO_SAY')
TODAY = datetime.datetime.now(datetime.UTC).date().isoformat()

# For each job: the notes that are added first, and patterns that notes must hold afterwards.
CASES = {
    "Inbox triage": ({}, {"Recipes/Leek and potato soup.md": "leeks", "Garden/Slugs.md": "lettuce"}),
    "Clipping summary": ({}, {"Clippings/No-dig beds.md": r"# Summary\n.*(cardboard|compost|weed)"}),
    "Question notes": ({}, {"Questions/When can I use the compost.md": r"new bed\?.*(six months|crumbly|October)"}),
    "Link suggestions": (
        {"Garden/Mulch.md": "---\ntags: [connect]\n---\nA layer of compost or cardboard keeps weeds down, but slugs hide in it.\n"},
        {"Garden/Mulch.md": r"Related\n.*\[\[[^]]*(Compost|No-dig beds|Slugs)"},
    ),
    "Morning briefing": (
        {f"{TODAY}.md": "", "Projects/Shed.md": f"- [ ] Order roofing felt 📅 {TODAY}\n"},
        {f"{TODAY}.md": r"# Briefing\n.*felt"},
    ),
    "Weekly review": ({}, {"Reviews/*.md": r"Moved forward.*Stuck.*Next week"}),
    "Gaps and outline": (
        {"Garden/Feeding the soil.md": "#outline\n\nHow I keep the soil fertile without buying anything.\n"},
        {"Garden/Feeding the soil.md": r"Outline from my notes\n.*compost"},
    ),
    "Broken link repair": ({"Garden/Leaves.md": "Rake them onto the [[Compots]].\n"}, {"Garden/Leaves.md": r"\[\[(Garden/)?Compost"}),
    "Ask for a skill": (
        {"Garden/Rain.md": "---\nskill: summarise\n---\nThe butt holds 200 litres. It ran dry twice in July, so a second one goes by the shed.\n"},
        {"Garden/Rain.md": r"by the shed\..*\n#+ .*(butt|litres|July)"},
    ),
    "Tag clean-up": (
        {"Garden/Beans.md": "---\ntags: [gardens]\n---\nSow in May.\n"},
        {"Garden/Beans.md": r"\A---\n(?!.*gardens).*\bgarden\b.*\n---"},
    ),
}


class Meter(ThreadingHTTPServer):
    """Passes requests on to Ollama, and keeps the token counts of each chat."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Relay)
        self.chats = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Relay(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))) or None
        try:
            response = urllib.request.urlopen(urllib.request.Request(OLLAMA + self.path, body, method=self.command))
        except urllib.error.HTTPError as refusal:
            response = refusal
        answer = response.read()
        if self.path == "/api/chat":
            last = json.loads(answer.splitlines()[-1])
            self.server.chats.append((last.get("prompt_eval_count", 0), last.get("eval_count", 0)))
        self.send_response(response.status)
        self.send_header("content-type", response.headers["content-type"])
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST


def live_vault(meter):
    provider = {"api": "ollama", "base-url": f"http://127.0.0.1:{meter.server_port}"}
    vault = Vault()
    vault.configure(model="local/smol-1.7b", providers={"local": provider}, timeout="1h")
    return vault


def owners_notes(vault):
    notes = {str(note.relative_to(vault.path)): note.read_text() for note in vault.path.rglob("*.md")}
    return {path: text for path, text in notes.items() if not path.startswith(("Automation/", "."))}


def rows():
    yield "Job", "Solved", "Status", "Notes changed", "With markup", "Requests", "Tokens in", "Tokens out"
    meter, totals = Meter(), [0] * 6
    for job, (added, expected) in CASES.items():
        vault = live_vault(meter)
        shutil.copytree(SAMPLE, vault.path, dirs_exist_ok=True)
        for path, text in added.items():
            vault.write(path, text)
        vault.run("init")
        before, meter.chats = owners_notes(vault), []

        vault.run("run", job, exits=None)
        for proposal in vault.json("approvals"):
            vault.run("approve", proposal["id"], exits=None)

        changed = [text for path, text in owners_notes(vault).items() if before.get(path) != text]
        holds = lambda path, pattern: any(re.search(pattern, note.read_text(), re.S | re.I) for note in vault.path.glob(path))
        solved = all(holds(*wanted) for wanted in expected.items())
        marked = sum(bool(MARKUP.search(text.replace("\u200b", ""))) for text in changed)
        counts = [len(changed), marked, len(meter.chats), *(sum(chat[side] for chat in meter.chats) for side in (0, 1))]
        totals = [total + count for total, count in zip(totals, [solved, *counts])]
        yield job, "yes" if solved else "no", next((run["status"] for run in vault.json("runs")), "no run"), *counts
    yield "All", f"{totals[0]} of {len(CASES)}", "", *totals[1:]
