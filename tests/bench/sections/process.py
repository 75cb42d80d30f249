"""whole processes on knowledge-garden, taking turns with the peer; medians"""

import shutil

import measure
import peers
from standin import StandIn
from vaults import Vault

PROMPT = "Say in one line what this vault is about."
QUERIES = ["知识管理", "kubernetes deployment", "obsidian plugin", "如何写作", "spaced repetition", "docker", "卡片笔记"]


def compared(label, name, pairs):
    ours, theirs = map(measure.median, zip(*pairs))
    ratios = (getattr(theirs, field) / getattr(ours, field) for field in ("wall", "cpu", "megabytes"))
    return label, ours, f"{name}: {theirs}", " / ".join(f"{ratio:.1f}" for ratio in ratios)


def rows():
    yield "Process", "vaultrun", "Peer", "Times better: clock / CPU / memory"
    model = StandIn()
    vault = Vault("knowledge-garden", model)

    indexes = []
    for _ in range(3):
        shutil.rmtree(vault.state, ignore_errors=True)
        qmd = peers.Qmd()
        indexes.append((vault.run("index"), qmd.run("collection", "add", vault.path, "--name", "garden")))
    yield compared("First keyword index", "qmd", indexes)
    yield compared("One search", "qmd", [(vault.run("search", query), qmd.run("search", query)) for query in QUERIES])

    claude = peers.Claude(model)
    vault.job("Line", "allowed-tools: [search, read, edit]", PROMPT)
    turns = [(vault.run("run", "Line"), claude.ask(PROMPT, vault.path)) for _ in range(8)]
    yield compared("One-turn job", "Claude", turns[1:])
