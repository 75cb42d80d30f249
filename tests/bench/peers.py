"""The best peer on each measure, with a fresh home, a bare environment and a dummy key."""

import json
import os
import tempfile
from pathlib import Path

import measure

TOOLS = Path(os.environ["CI_TOOLS"])


def bare_env(**more):
    return {"HOME": tempfile.mkdtemp(), "PATH": f"{TOOLS}/node/bin:/usr/bin:/bin", **more}


class Claude:
    """`claude --bare -p`, which offers three tools."""

    def __init__(self, model):
        self.env = bare_env(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")

    def ask(self, prompt, folder):
        return measure.once([TOOLS / "claude/node_modules/.bin/claude", "--bare", "-p", prompt], self.env, cwd=folder)


class Hermes:
    """A general unattended agent, with its default tools."""

    program = TOOLS / "hermes/bin/hermes"

    def __init__(self, model):
        self.env = bare_env(OPENAI_API_KEY="dummy")
        self.home = Path(self.env["HOME"])
        (self.home / ".hermes").mkdir()
        settings = {"provider": "custom", "default": "instant", "base_url": f"{model.url}/v1", "api_key": "dummy"}
        (self.home / ".hermes/config.yaml").write_text(json.dumps({"model": settings}))

    def ask(self, prompt, folder):
        return measure.once([self.program, "-z", prompt], self.env, cwd=folder)

    def service(self):
        return measure.running([self.program, "gateway", "run"], self.env)


class ZeroClaw:
    """The lightest unattended agent, with three of its tools."""

    program = TOOLS / "zeroclaw/bin/zeroclaw"

    def __init__(self, model):
        self.env = bare_env()
        config = Path(self.env["HOME"], ".zeroclaw/config.toml")
        config.parent.mkdir()
        config.write_text(
            "schema_version = 3\n"
            f'providers.models.custom.local = {{uri = "{model.url}/v1", model = "m", api_key = "dummy", native_tools = true}}\n'
            'agents.a = {model_provider = "custom.local", risk_profile = "p"}\n'
            'risk_profiles.p = {level = "supervised", allowed_tools = ["file_read", "file_edit", "content_search"]}\n'
        )

    def ask(self, prompt, folder):
        return measure.once([self.program, "agent", "-a", "a", "-m", prompt], self.env, cwd=folder)

    def service(self):
        return measure.running([self.program, "daemon"], self.env)


class Qmd:
    """A keyword search engine for markdown."""

    def __init__(self):
        self.env = bare_env()

    def run(self, *args):
        return measure.once([TOOLS / "qmd/node_modules/.bin/qmd", *args], self.env)
