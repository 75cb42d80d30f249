"""Gives the Ollama at the address in argv[1] the models named after it, or the two small ones that the tests use."""

import hashlib
import json
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from huggingface_hub import snapshot_download

OLLAMA, *WANTED = sys.argv[1:]

# Ollama offers tools only to a model whose template mentions them.
CHATML = """{{- if or .System .Tools }}<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ .Function }}{{ end }}<|im_end|>
{{ end }}{{- range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""

# SmolLM2 was trained to give its calls as one JSON list.
CALLING = """<|im_start|>system
{{ .System }}{{ if .Tools }}

You can call these tools:
<tools>[{{ range $i, $tool := .Tools }}{{ if $i }}, {{ end }}{{ $tool.Function }}{{ end }}]</tools>
To call them, reply only <tool_call>[{"name": "TOOL", "arguments": {"NAME": "VALUE"}}]</tool_call>{{ end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "tool" }}<|im_start|>user
<tool_response>{{ .Content }}</tool_response><|im_end|>
{{ else if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range $i, $call := .ToolCalls }}{{ if $i }}, {{ end }}{"name": "{{ $call.Function.Name }}", "arguments": {{ $call.Function.Arguments }}}{{ end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""

MODELS = {
    "smol": (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        {"template": CHATML, "parameters": {"stop": ["<|im_end|>"], "num_thread": 1}},
    ),
    "smol-1.7b": (
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        {"template": CALLING, "quantize": "q4_K_M", "parameters": {"stop": ["<|im_end|>"], "num_thread": 1, "seed": 1, "temperature": 0.2}},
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


for name in set(WANTED or ["smol", "minilm"]) - installed():
    repository, settings = MODELS[name]
    wanted = ["*.json", "*.txt", "model.safetensors"]
    folder = Path(snapshot_download(repository, allow_patterns=wanted, ignore_patterns=["onnx/*"]))
    files = {str(file.relative_to(folder)): upload(file) for file in folder.rglob("*") if file.is_file()}
    call("POST", "/api/create", json.dumps({"model": name, "files": files, "stream": False, **settings}).encode())
