"""inputs past each stated limit, with 512 MB of data and 20 s of CPU at most"""

import json
import zlib

import measure
from vaults import BINARY, Vault, huge_note

ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12))


def pdf_that_inflates():
    packer = zlib.compressobj()
    stream = b"".join(packer.compress(b" " * (1 << 20)) for _ in range(2048)) + packer.flush()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/Contents 4 0 R>>",
        b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
    ]
    body, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, text)
    return body + table + b"trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body)


def job(properties, body="Text."):
    return "Automation/Jobs/Job.md", f"---\nmodel: none\n{properties}\n---\n{body}\n", ["run", "Job"], {}


def tool(name, arguments, path="Note.md", content="Text.\n"):
    return path, content, ["tool", name, "-"], arguments


CASES = {
    "A 100 MB note": lambda: tool("read", {"path": "Note.md"}, content=huge_note(1_000_000) * 100),
    "A 10 MB note of 400,000 linked tasks": lambda: tool("read", {"path": "Note.md", "outline": True}, content="".join(f"- [ ] [[N{n}]] #t{n % 999:03}\n" for n in range(400_000))),
    "1 MB of properties": lambda: tool("properties", {"path": "Note.md", "add_tags": ["x"]}, content="---\n" + "".join(f"k{n}: v\n" for n in range(100_000)) + "---\n"),
    "Properties nested 30,000 deep": lambda: job("a: " + "[" * 30_000),
    "YAML aliases that expand to gigabytes": lambda: job(ALIASES),
    "A 5 MB job note": lambda: job("", "x" * 5_000_000),
    "A filter nested 1,000 deep": lambda: tool("list", {"where": "(" * 1000 + "a" + ")" * 1000}),
    "A regex that compiles to gigabytes": lambda: tool("match", {"pattern": "((\\w{100}){100}){100}", "regex": True}),
    "1,000 schedules": lambda: job("schedule: " + json.dumps(["@daily"] * 1000)),
    "A template that never ends": lambda: job("", "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"),
    "A template that doubles its text": lambda: job("", "{% set s = namespace(t='x') %}{% for a in range(64) %}{% set s.t = s.t ~ s.t %}{% endfor %}"),
    "A template that prints without end": lambda: job("", "{% for a in range(99999) %}{{ 'x' * 99999 }}{% endfor %}"),
    "A patch of 5,000 files": lambda: tool("patch", {"patch": "*** Begin Patch\n" + "".join(f"*** Add File: {n}.md\n+x\n" for n in range(5000)) + "*** End Patch"}),
    "Creating a 30 MB note": lambda: tool("create", {"path": "New.md", "content": "x" * 30_000_000}),
    "A path of 100,000 bytes": lambda: tool("create", {"path": "a/" * 50_000 + "x.md", "content": "x"}),
    "A PDF that inflates to 2 GB": lambda: tool("read", {"path": "Bomb.pdf"}, "Bomb.pdf", pdf_that_inflates()),
}


def rows():
    yield "Input", "Cost", "Message"
    for name, case in CASES.items():
        path, content, command, arguments = case()
        vault = Vault()
        vault.write(path, content)
        capped = ["/usr/bin/prlimit", f"--data={512 << 20}", "--cpu=20", BINARY, *command]
        cost = measure.once(capped, vault.env, stdin=json.dumps(arguments).encode(), exits=None)
        lines = [line for line in cost.output.splitlines() if not line.startswith("Run note")]
        yield name, cost, lines[-1][:150].replace("|", "/") if lines else "NO MESSAGE"
