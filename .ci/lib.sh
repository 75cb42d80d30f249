# Shared by .ci/run and its steps. Source it from the project's root.

# Installed tools and models are kept between runs; everything else goes with the scratch folder.
export CI_TOOLS="${CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/vaultrun-ci}"
CI_SCRATCH="$(mktemp -d)"
mkdir -p "$CI_TOOLS"

started=()
finish() {
    if ((${#started[@]})); then kill "${started[@]}" 2>/dev/null || true; fi
    rm -rf "$CI_SCRATCH"
}
trap finish EXIT

step() { printf '\n== %s (%ss)\n' "$*" "$SECONDS"; }

# in_background LOG COMMAND...: runs until this shell ends.
in_background() {
    "${@:2}" >"$1" 2>&1 &
    started+=("$!")
}

apt_install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local root=()
    if ((EUID)); then root=(sudo); fi
    "${root[@]}" apt-get -o DPkg::Lock::Timeout=300 update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "$@" >/dev/null
}

# conda_install NAME PACKAGE...: conda-forge packages, into $CI_TOOLS/NAME.
conda_install() {
    [[ -e "$CI_TOOLS/$1/.installed" ]] && return
    micromamba create -q -y -p "$CI_TOOLS/$1" -c conda-forge "${@:2}"
    touch "$CI_TOOLS/$1/.installed"
}

# pip_install NAME PACKAGE...: Python packages, into a virtual environment at $CI_TOOLS/NAME.
pip_install() {
    [[ -x "$CI_TOOLS/$1/bin/pip" ]] || python3 -m venv "$CI_TOOLS/$1"
    "$CI_TOOLS/$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
}

# Puts the oldest Rust that we support on the path, with its libraries for both arm64 systems.
install_oldest_rust() {
    conda_install rust-cross rust=1.94.0 rust-std-aarch64-{unknown-linux-gnu,apple-darwin}=1.94.0
    export PATH="$CI_TOOLS/rust-cross/bin:$PATH"
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

fail() { echo "FAILED: $*" >&2 && exit 1; }
podman() { command podman --runtime runc "$@"; }

STATIC_FLAGS="$(cat container/rustflags)"

# build_image ARCH BINARY TAG
build_image() {
    local size context="$CI_SCRATCH/context"
    install -D "$2" "$context/dist/linux-$1/vaultrun"
    cp -r container .dockerignore "$context"
    podman build --quiet --format docker --arch "$1" --build-arg BINARY=prebuilt --build-arg TARGETARCH="$1" \
        --tag "$3" --file container/Dockerfile "$context"
    size="$(podman image inspect --format '{{.Size}}' "$3")"
    echo "$size bytes"
    ((size <= 35000000)) || fail "the image is larger than 35 MB"
}

# check_demo COMMAND...: that build of the program runs `demo` with no key, config or state.
check_demo() {
    local home
    home="$(mktemp -d -p "$CI_SCRATCH")"
    env -i HOME="$home" PATH="$PATH" "$@" demo "$home/demo"
    for folder in Approvals Runs Reports; do
        find "$home/demo" -path "*/Automation/$folder/*.md" | grep -q .
    done
}
