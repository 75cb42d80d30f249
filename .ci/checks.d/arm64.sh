# Cross-compiles a static arm64 binary, with the oldest Rust we support, and runs `demo` under qemu.
set -euo pipefail
source .ci/lib.sh

apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user-static
conda_install rust-arm64 rust=1.94.0 rust-std-aarch64-unknown-linux-gnu=1.94.0

target=aarch64-unknown-linux-gnu
# Unoptimised throughout, because this checks that it links and runs, not how fast.
PATH="$CI_TOOLS/rust-arm64/bin:$PATH" \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="-C target-feature=+crt-static" \
    CARGO_INCREMENTAL=0 \
    cargo build --quiet --locked --target "$target" --target-dir target/arm64 \
    --config 'profile.dev.package."*".opt-level=0'

# qemu is given no arm64 libraries, so this also shows that the binary is static.
check_demo qemu-aarch64-static "target/arm64/$target/debug/vaultrun"
