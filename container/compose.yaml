# Set the vault's path and your time zone, put a key in provider-key.txt, name the model in
# config.yaml, then:
#   docker compose up -d
# With a local model instead of a key:
#   docker compose --profile ollama up -d && docker compose exec ollama ollama pull qwen3:4b
services:
  vaultrun:
    image: vaultrun
    build:
      context: ..
      dockerfile: container/Dockerfile
    restart: unless-stopped
    environment:
      TZ: Europe/Berlin
      VAULTRUN_CONFIG: /config/config.yaml
      # Files are written as the owner of the vault's folder, unless you name another:
      # PUID: 1026
      # PGID: 100
    volumes:
      - type: bind
        source: /srv/vault
        target: /vault
        # A mistyped path should fail, not start on a new empty folder.
        bind: {create_host_path: false}
      - state:/state
      - ./config.yaml:/config/config.yaml:ro
    secrets: [provider-key]
    read_only: true
    security_opt: ["no-new-privileges:true"]
    # Only for handing the state to that user and becoming it. With `user:`, add none.
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_READ_SEARCH, SETGID, SETUID]
    mem_limit: 256m
    # Time to finish a write and park the runs, even on a disk that must first spin up.
    stop_grace_period: 60s

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    restart: unless-stopped
    volumes:
      - models:/root/.ollama

secrets:
  provider-key:
    file: ./provider-key.txt

volumes:
  state:
  models:
