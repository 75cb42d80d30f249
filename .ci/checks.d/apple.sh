# Type-checks for Apple silicon, with the oldest Rust we support. Nothing can be linked or run.
set -euo pipefail
source .ci/lib.sh

python3 -c 'import plistlib, sys; plistlib.load(sys.stdin.buffer, fmt=plistlib.FMT_XML)["Label"]' <container/vaultrun.plist

install_oldest_rust
conda_install zig zig=0.15
# Build scripts compile C, and zig brings Apple's headers. It spells the target its own way.
cat >"$CI_TOOLS/zig/apple-cc" <<SCRIPT
#!/bin/sh
exec "$CI_TOOLS/zig/bin/zig" cc "\$@" -target aarch64-macos -O0 -g0 -fno-sanitize=undefined
SCRIPT
chmod +x "$CI_TOOLS/zig/apple-cc"

CC_aarch64_apple_darwin="$CI_TOOLS/zig/apple-cc" AR_aarch64_apple_darwin=ar CRATE_CC_NO_DEFAULTS=1 \
    CARGO_INCREMENTAL=0 cargo check --quiet --locked --target aarch64-apple-darwin --target-dir target/apple \
    --config 'profile.dev.package."*".opt-level=0'
