# A real Ollama on loopback, with a tiny chat model (smol) and an embedding model (minilm).
conda_install ollama 'ollama=*=cpu*'
pip_install models huggingface_hub
export VAULTRUN_TEST_OLLAMA="http://127.0.0.1:${OLLAMA_PORT:-$(free_port)}"
in_background "$CI_SCRATCH/ollama.log" env OLLAMA_HOST="$VAULTRUN_TEST_OLLAMA" OLLAMA_NO_CLOUD=1 \
    OLLAMA_MODELS="$CI_TOOLS/ollama-models" "$CI_TOOLS/ollama/bin/ollama" serve
"$CI_TOOLS/models/bin/python" tests/rig/ollama_models.py "$VAULTRUN_TEST_OLLAMA"
