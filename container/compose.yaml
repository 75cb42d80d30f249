# Needs no file beside it, so it can be pasted into a NAS's web form. Build or load the image
# `vaultrun`, then set the vault's path, its name and your time zone.
name: vaultrun

services:
  vaultrun:
    image: vaultrun
    pull_policy: never
    container_name: vaultrun
    restart: unless-stopped
    environment:
      TZ: Europe/Berlin
      # What Obsidian calls the vault, for the links in notifications.
      VAULTRUN_VAULT_NAME: ""
      # For jobs that use a model:
      # VAULTRUN_MODEL: openai/gpt-6-luna
      # OPENAI_API_KEY: sk-...
      # Files are written as the owner of the vault, unless you name another:
      # PUID: 1026
      # PGID: 100
    volumes:
      - type: bind
        source: /srv/vault
        target: /vault
        # A mistyped path should fail, not start on a new empty folder.
        bind: {create_host_path: false}
      - state:/state
      # For caps, privacy rules and key files: the folder that holds config.yaml, not the file.
      # - /srv/vaultrun-config:/config:ro
    init: true
    read_only: true
    tmpfs: ["/tmp:mode=1777,size=64m"]
    security_opt: ["no-new-privileges:true"]
    # For handing the state to that user, becoming it, and passing it a stop. With `user:`, add none.
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_READ_SEARCH, KILL, SETGID, SETUID]
    mem_limit: 256m
    # Time to finish a write and park the runs, even on a disk that must first spin up.
    stop_grace_period: 60s

  # Optional. In the config: providers: {ollama: {base-url: "http://ollama:11434"}}
  #   docker compose --profile ollama up -d && docker compose exec ollama ollama pull qwen3:4b
  ollama:
    image: ollama/ollama
    profiles: [ollama]
    restart: unless-stopped
    volumes:
      - models:/root/.ollama

volumes:
  state:
    name: vaultrun-state
  models:
