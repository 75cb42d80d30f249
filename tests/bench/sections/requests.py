"""what is sent to the model"""

import json
import os

from tokenizers import Tokenizer

import peers
from standin import StandIn, turn_of
from vaults import Vault

PROMPT = "Say in one line what this vault is about."
NOTE = "Inbox/Temples.md"
FIVE_STEPS = [
    [("search", {"query": "Kyoto temples"})],
    [("read", {"path": "References/Kyoto.md"})],
    [("list", {"show": ["tags"]})],
    [("properties", {"path": NOTE, "add_tags": ["places"]})],
    [("move", {"from": NOTE, "to": "References/"})],
    "Tagged and filed.",
]


def size(bodies):
    tokenizer = Tokenizer.from_file(os.environ["BENCH_TOKENIZER"])
    tokens = sum(len(tokenizer.encode(body.decode()).ids) for body in bodies)
    return f"{sum(map(len, bodies)):,} bytes, {tokens:,} tokens"


def main_request(model):
    """A peer may send small side requests, which are not held against it."""
    return [next(body for body in model.take() if json.loads(body).get("tools"))]


def rows():
    yield "Request", "vaultrun", "Peer"
    model = StandIn()
    vault = Vault("kepano", model)
    for label, properties, peer in [
        ("One-line job with `search`, `read` and `edit`", "allowed-tools: [search, read, edit]", peers.Claude),
        ("The same", "allowed-tools: [search, read, edit]", peers.ZeroClaw),
        ("The same with all vault tools", "description: All tools", peers.Hermes),
    ]:
        vault.job("Line", properties, PROMPT)
        vault.run("run", "Line")
        ours = size(main_request(model))
        peer(model).ask(PROMPT, vault.path)
        yield label, ours, f"{peer.__name__}: {size(main_request(model))}"

    model.script = lambda request: FIVE_STEPS[turn_of(request)]
    vault.write(NOTE, "Shrines and temples to visit near Kyoto.\n")
    vault.job("Triage", "for-each: Inbox\npermission: vault", "Tag this note, then move it to where it belongs.")
    vault.run("run", "Triage")
    assert (vault.path / "References/Temples.md").exists()
    yield "A whole job of five tool calls and an answer, six requests", size(model.take()), ""
