# From the project's root:
#   docker build -f container/Dockerfile --target runner -t vaultrun .
# --target mcp                  adds Node and uv, for MCP servers
# --build-arg BINARY=prebuilt   takes the executable dist/linux-ARCH/vaultrun instead of compiling
#
# It must suit Docker's classic builder, which is all that Synology has. That one has no options
# for COPY's modes, and builds every stage up to the target, whether or not it is needed.
ARG BINARY=compiled

FROM rust:1.95-bookworm AS compiled
WORKDIR /source
COPY . .
# Naming the target keeps the static flag away from build scripts and macros.
# Packed relocations save 2 MB, where the linker has them.
RUN target="$(rustc --print host-tuple)" \
    && RUSTFLAGS="$(cat container/rustflags)" \
    cargo build --release --locked --target "$target" \
    && cp "target/$target/release/vaultrun" /vaultrun

FROM scratch AS prebuilt
ARG TARGETARCH
# A pattern may match nothing, as long as another source is there.
COPY container/skeleton.tar dis[t]/linux-${TARGETARCH}/vaultru[n] /

FROM ${BINARY} AS binary

# CA roots and time zones are compiled into the binary. There is no VOLUME: an anonymous volume
# would hide a missing mount until the day the container is recreated and the state is gone.
# There is no HEALTHCHECK: before version 25, Docker writes to disk at each probe.
FROM scratch AS runner
# Empty /state and /tmp, with mode 1777: a named volume inherits that, and must suit any --user.
ADD container/skeleton.tar /
COPY --from=binary /vaultrun /usr/local/bin/vaultrun
ENV VAULTRUN_CONTAINER=1 VAULTRUN_VAULT=/vault VAULTRUN_STATE=/state HOME=/state PATH=/usr/local/bin
# By itself, glibc would keep the freed copies of a large note, and pass 128 MB.
ENV MALLOC_MMAP_THRESHOLD_=2097152 MALLOC_TRIM_THRESHOLD_=2097152
ENTRYPOINT ["vaultrun"]
CMD ["watch"]

FROM node:24-bookworm-slim AS mcp
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-pip \
    && pip install --no-cache-dir --break-system-packages uv \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 1777 /state
COPY --from=binary /vaultrun /usr/local/bin/vaultrun
ENV VAULTRUN_CONTAINER=1 VAULTRUN_VAULT=/vault VAULTRUN_STATE=/state HOME=/state
ENV MALLOC_MMAP_THRESHOLD_=2097152 MALLOC_TRIM_THRESHOLD_=2097152
ENTRYPOINT ["vaultrun"]
CMD ["watch"]

# What is built when no target is named.
FROM runner
