"""Gives the Ollama at the address in argv[1] the two small models that the tests use."""

import hashlib
import json
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from huggingface_hub import snapshot_download

OLLAMA = sys.argv[1]

# Ollama offers tools only to a model whose template mentions them.
CHATML = """{{- if or .System .Tools }}<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ .Function }}{{ end }}<|im_end|>
{{ end }}{{- range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""

MODELS = {
    "smol": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        {"template": CHATML, "parameters": {"stop": ["<|im_end|>"], "num_thread": 1}},
    ),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", {}),
}


def call(method, path, body=None):
    request = urllib.request.Request(OLLAMA + path, data=body, method=method)
    with urllib.request.urlopen(request) as response:
        return response.read()


def installed():
    for _ in range(240):
        try:
            return {model["name"].split(":")[0] for model in json.loads(call("GET", "/api/tags"))["models"]}
        except urllib.error.URLError:
            time.sleep(0.25)
    sys.exit(f"Ollama did not start at {OLLAMA}")


def upload(file):
    content = file.read_bytes()
    digest = "sha256:" + hashlib.sha256(content).hexdigest()
    try:
        call("HEAD", f"/api/blobs/{digest}")
    except urllib.error.HTTPError:
        call("POST", f"/api/blobs/{digest}", content)
    return digest


for name in MODELS.keys() - installed():
    repository, settings = MODELS[name]
    wanted = ["*.json", "*.txt", "model.safetensors"]
    folder = Path(snapshot_download(repository, allow_patterns=wanted, ignore_patterns=["onnx/*"]))
    files = {str(file.relative_to(folder)): upload(file) for file in folder.rglob("*") if file.is_file()}
    call("POST", "/api/create", json.dumps({"model": name, "files": files, "stream": False, **settings}).encode())
