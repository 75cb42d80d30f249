# The config that compose.yaml mounts. Jobs with `model: none` run without a model.
# model: openai/gpt-6-luna
# model: ollama/qwen3:4b

providers:
  # Change the name if the key is for another provider.
  openai:
    key-file: /run/secrets/provider-key
  ollama:
    base-url: http://ollama:11434

budget: {run: 0.50, day: 2.00, month: 20.00}
