# Settings for vaultrun. All are optional. A job note can narrow these limits, never widen them.

# The model for jobs that name none. Its key is read from the provider's usual variable, such as
# OPENAI_API_KEY. `vaultrun models` lists what you can use.
# MODELS

# To keep the key in a file instead:
# providers:
#   openai:
#     key-file: /path/to/openai.key

# Reads scans and pictures, so that jobs and search see their text. Each is sent there once.
# vision: provider/model

# Notes that never reach a model, by name or by content.
# private: [Journal/**]

# Dollars. A request that could pass a cap is not sent.
budget: {run: 0.50, day: 2.00, month: 20.00}

# The most that any job may do: read-only, ask, vault (all but deleting) or full.
max-permission: vault

# timezone: Europe/Berlin
