"""whole processes, taking turns with the peer; medians"""

import shutil

import measure
import peers
from standin import StandIn
from vaults import Vault, generate

PROMPT = "Say in one line what this vault is about."
QUERIES = ["知识管理", "kubernetes deployment", "obsidian plugin", "如何写作", "spaced repetition", "docker", "卡片笔记"]
ENGLISH_QUERIES = ["boundary layer transition", "heat transfer", "slipstream wing", "buckling of cylindrical shells", "flutter", "shock wave interaction", "jet noise"]


def compared(label, name, pairs):
    ours, theirs = map(measure.median, zip(*pairs))
    ratios = (getattr(theirs, field) / getattr(ours, field) for field in ("wall", "cpu", "megabytes"))
    return label, ours, f"{name}: {theirs}", " / ".join(f"{ratio:.1f}" for ratio in ratios)


def searching(vault, name, queries):
    indexes = []
    for _ in range(7):
        shutil.rmtree(vault.state, ignore_errors=True)
        qmd = peers.Qmd()
        indexes.append((vault.run("index"), qmd.run("collection", "add", vault.path, "--name", "notes")))
    yield compared(f"First keyword index of {name}", "qmd", indexes)
    yield compared("One search in it", "qmd", [(vault.run("search", query), qmd.run("search", query)) for query in queries])


def rows():
    yield "Process", "vaultrun", "Peer", "Times better: clock / CPU / memory"
    model = StandIn()
    garden, english = Vault("knowledge-garden", model), Vault()
    generate(english, 6_500)
    yield from searching(garden, "knowledge-garden", QUERIES)
    yield from searching(english, "6,500 English notes", ENGLISH_QUERIES)

    garden.job("Line", "allowed-tools: [search, read, edit]", PROMPT)
    for peer in peers.ZeroClaw(model), peers.Claude(model):
        turns = [(garden.run("run", "Line"), peer.ask(PROMPT, garden.path)) for _ in range(12)]
        yield compared("One-turn job on knowledge-garden", type(peer).__name__, turns[1:])

    listing = ["find", garden.path, "-name", ".?*", "-prune", "-o", "-size", "+1G", "-print"]
    floor = measure.median(measure.once(listing, {"PATH": "/usr/bin"}) for _ in range(11))
    yield "Only asking for the size of each of its files", "", f"GNU find: {floor}", ""
