"""Vaults to measure on, and the binary pointed at one."""

import itertools
import json
import os
import random
import re
import shutil
import tempfile
from pathlib import Path

import measure

BINARY = os.environ["VAULTRUN_BINARY"]
DATA = Path(os.environ["VAULTRUN_TEST_DATA"])
ALLOCATOR = dict(re.findall(r"(MALLOC_\w+)=(\d+)", (Path(__file__).parents[2] / "container/Dockerfile").read_text()))


class Vault:
    def __init__(self, copy_of=None, model=None, **config):
        self.root = Path(tempfile.mkdtemp())
        self.path, self.state = self.root / "vault", self.root / "state"
        shutil.copytree(DATA / copy_of, self.path) if copy_of else self.path.mkdir()
        self.env = {"VAULTRUN_VAULT": str(self.path), "VAULTRUN_STATE": str(self.state), "VAULTRUN_CONFIG": str(self.root / "config.yaml")} | ALLOCATOR
        self.config = {"settle": "0s", "timezone": "UTC"}
        if model:
            self.config |= {
                "model": "local/instant",
                "providers": {"local": {"api": "openai-chat", "base-url": f"{model.url}/v1"}},
                "prices": {"local/instant": {"input": 0.1, "output": 0.4}, "local/vectors": {"input": 0.001, "output": 0}},
            }
        self.configure(**config)

    def configure(self, **config):
        self.config |= {key.replace("_", "-"): value for key, value in config.items()}
        lines = (f"{key}: {json.dumps(value)}\n" for key, value in self.config.items())
        (self.root / "config.yaml").write_text("".join(lines))

    def write(self, path, text):
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())

    def job(self, name, properties, body):
        self.write(f"Automation/Jobs/{name}.md", f"---\n{properties}\n---\n{body}\n")

    def run(self, *args, **options):
        return measure.once([BINARY, *args], self.env, **options)

    def repeat(self, *args, times=5):
        return measure.median(self.run(*args) for _ in range(times))

    def json(self, *args):
        return json.loads(self.run(*args, "--json").output)

    def watch(self):
        return measure.running([BINARY, "watch"], self.env)

    def release_backlog(self):
        self.run("run", "--due")
        self.run("approve", self.json("approvals")[0]["id"])


class Prose:
    """Seeded text with the words of the Cranfield abstracts, at their natural frequencies."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        texts = (file.read_text(errors="replace") for file in sorted((DATA / "cranfield").rglob("*")) if file.is_file())
        self.corpus = re.findall(r"[a-z]{2,}", " ".join(texts))

    def words(self, count):
        return " ".join(self.random.choices(self.corpus, k=count))


def title(number):
    return f"Note {number:05}"


def note_path(number):
    return f"Area {number % 20}/Topic {number % 400}/{title(number)}.md"


def generate(vault, notes, sections=2, seed=1):
    """Notes of about 1.5 KB with properties, tags, links and tasks. Up to 2,000 link to `Hub`."""
    prose = Prose(seed)
    vault.write("Hub.md", "# Hub\nEverything leads here.\n")
    for number in range(notes):
        link = lambda: f"[[{title(prose.random.randrange(notes))}]]"
        parts = [f"---\nstatus: {prose.random.choice(['open', 'done', 'idea'])}\ntags: [t{number % 50}]\n---"]
        for _ in range(sections):
            parts.append(f"## {prose.words(3)}\n{prose.words(50)} {link()} {prose.words(50)} {link()}.\n")
        if number % 10 == 0:
            parts.append(f"- [ ] {prose.words(5)} 📅 2027-01-{number % 28 + 1:02}")
        if number < 2000:
            parts.append("See [[Hub]].")
        vault.write(note_path(number), "\n".join(parts) + "\n")


def huge_note(size, seed=2):
    prose, parts, length = Prose(seed), [], 0
    for number in itertools.count():
        part = f"## Part {number}\n{prose.words(150)} [[{title(number)}]] #t{number % 50}\n- [ ] {prose.words(4)}\n\n"
        if (length := length + len(part)) > size:
            return "".join(parts)
        parts.append(part)
