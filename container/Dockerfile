# From the project's root:
#   docker build -f container/Dockerfile -t vaultrun .
# --target mcp                  adds Node and uv, for MCP servers
# --build-arg BINARY=prebuilt   takes dist/linux-ARCH/vaultrun instead of compiling
ARG BINARY=compiled

FROM rust:1.95-bookworm AS compiled
WORKDIR /source
COPY . .
# Naming the target keeps the static flag away from build scripts and macros.
# Packed relocations save 2 MB, where the linker has them.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs" \
    cargo build --release --locked --target "$target" \
    && cp "target/$target/release/vaultrun" /vaultrun

FROM scratch AS prebuilt
ARG TARGETARCH
COPY --chmod=755 dist/linux-${TARGETARCH}/vaultrun /vaultrun

FROM ${BINARY} AS binary

FROM node:24-bookworm-slim AS mcp
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-pip \
    && pip install --no-cache-dir --break-system-packages uv \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 1777 /state
COPY --from=binary /vaultrun /usr/local/bin/vaultrun
ENV VAULTRUN_CONTAINER=1 VAULTRUN_VAULT=/vault VAULTRUN_STATE=/state HOME=/state
HEALTHCHECK --interval=5m --timeout=20s --start-period=1m CMD ["vaultrun", "health"]
ENTRYPOINT ["vaultrun"]
CMD ["watch"]

# CA roots and time zones are compiled into the binary. There is no VOLUME: an anonymous volume
# would hide a missing mount until the day the container is recreated and the state is gone.
FROM scratch AS runner
# A named volume inherits the mode of its mount point, and must suit any --user.
COPY --chmod=1777 container/skeleton/ /
COPY --from=binary /vaultrun /usr/local/bin/vaultrun
ENV VAULTRUN_CONTAINER=1 VAULTRUN_VAULT=/vault VAULTRUN_STATE=/state HOME=/state PATH=/usr/local/bin
HEALTHCHECK --interval=5m --timeout=20s --start-period=1m CMD ["vaultrun", "health"]
ENTRYPOINT ["vaultrun"]
CMD ["watch"]
