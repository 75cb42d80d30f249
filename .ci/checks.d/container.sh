# Builds the image with podman and lives through a first hour in it, in 128 MB of memory.
# VAULTRUN_STATIC_BINARY names a static binary to use instead of building one.
set -euo pipefail
source .ci/lib.sh

apt_install podman buildah runc catatonit
binary="${VAULTRUN_STATIC_BINARY:-}"
if [[ -z "$binary" ]]; then
    target=x86_64-unknown-linux-gnu
    RUSTFLAGS="$STATIC_FLAGS" cargo build --quiet --release --locked --target "$target"
    binary="target/$target/release/vaultrun"
fi

name="vaultrun-check-$$"
image="localhost/$name"
clean_up() {
    local status=$?
    if ((status)); then podman logs "$name" || true; fi
    podman rm --force --ignore --time 0 "$name" >/dev/null
    podman pod rm --force --ignore --time 0 "$name-pod" >/dev/null || true
    podman volume rm --force "$name" "$name-user" "$name-pod-state" &>/dev/null || true
    podman rmi --force "$image" &>/dev/null || true
    finish
}
trap clean_up EXIT

eventually() {
    for _ in $(seq 600); do "$@" &>/dev/null && return || sleep 0.2; done
    fail "gave up waiting for: $*"
}
# refuses TEXT OPTION...: the container stops with status 2 and says TEXT.
refuses() {
    local said status=0
    said="$(podman run --rm "${options[@]}" "${@:2}" "$image" run --due 2>&1)" || status=$?
    [[ $status == 2 && $said == *"$1"* ]] || fail "expected \"$1\", got status $status: $said"
}
new_vault() {
    vault="$CI_SCRATCH/$1"
    mkdir -p "$vault/Inbox" "$vault/Health"
    printf -- '---\ntags: [health]\n---\nAn eye check-up.\n' >"$vault/Health/Optician.md"
    chmod -R u=rwx,g=rwx,o=rx "$vault"
    chown -R 1026:100 "$vault"
}
# save PATH: writes standard input into the vault, as its owner's sync tool would.
save() { install -o 1026 -g 100 -m 664 /dev/stdin "$vault/$1"; }
all_owned_by() { [[ -z "$(find "${@:3}" \( ! -uid "$1" -o ! -gid "$2" \) -print)" ]] || fail "not all of ${*:3} belongs to $1:$2"; }

step "the image"
build_image amd64 "$binary" "$image"
[[ "$(podman image inspect "$image")" != *'"Test"'* ]] || fail "a health check keeps disks awake"
if grep -E '^ *(COPY|ADD|RUN) .*--(chmod|link|mount)' container/Dockerfile; then fail "that needs BuildKit"; fi

port="$(free_port)"
in_background "$CI_SCRATCH/model.log" python3 .ci/inbox_model.py "$port"
# The model is reached by a name, because a static binary must resolve names with no library.
install -d -m 755 "$CI_SCRATCH/config"
cat >"$CI_SCRATCH/config/config.yaml" <<CONFIG
model: local/scripted
providers: {local: {api: openai-chat, base-url: "http://model.test:$port/v1"}}
prices: {local/scripted: {input: 1, output: 4}}
transcription: local/ears
settle: 1s
CONFIG
chmod 644 "$CI_SCRATCH/config/config.yaml"
# Podman would supply a /tmp that Docker does not.
options=(--ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --network=host --http-proxy=false
    --add-host model.test:127.0.0.1 --memory=128m --read-only --read-only-tmpfs=false --cap-drop=all
    --security-opt no-new-privileges --env TZ=Asia/Tokyo
    --volume "$CI_SCRATCH/config:/config:ro")
as_in_compose=(--init --cap-add=CHOWN,DAC_READ_SEARCH,KILL,SETGID,SETUID)

step "refusals"
new_vault refused
refuses "Mount yours" --volume "$name:/state"
refuses "/state is not a volume" --volume "$vault:/vault"
refuses "It belongs to 1026:100" --volume "$vault:/vault" --volume "$name:/state" --user 5:5
refuses "mounted read-only" --volume "$vault:/vault:ro" --volume "$name:/state" --user 1026:100
refuses "--user 1026:100" --volume "$vault:/vault" --volume "$name:/state"
refuses "must be a number" --volume "$vault:/vault" --volume "$name:/state" --env PUID=admin
[[ ! -e "$vault/Automation" ]] || fail "a refused start wrote to the vault"

# story OPTION...: from the first start to an approved change and a clean stop.
story() {
    podman run --detach --name "$name" "${options[@]}" --volume "$vault:/vault" "$@" "$image" >/dev/null
    eventually grep -q "Everything is fine" "$vault/Automation/Status.md"
    grep -q Asia/Tokyo "$vault/Automation/Status.md"
    podman exec "$name" vaultrun health

    # Saved by rename, as most editors do.
    sed -i '$a budget: {day: 1.23}' "$CI_SCRATCH/config/config.yaml"
    eventually grep -q "of .*1\.23" "$vault/Automation/Status.md"

    sed -i 's/^enabled: false/enabled: true/' "$vault/Automation/Jobs/Inbox triage.md"
    echo "Book a check-up." | save Inbox/Dentist.md
    eventually grep -rq -e "- \[ \] Approve" --include '*.md' "$vault/Automation/Approvals"
    [[ "$(cat "$vault/Inbox/Dentist.md")" == "Book a check-up." ]] || fail "changed before approval"
    podman exec "$name" vaultrun index >/dev/null

    sed -i 's/^- \[ \] Approve/- [x] Approve/' "$vault"/Automation/Approvals/*.md
    eventually grep -q health "$vault/Health/Dentist.md"
    eventually grep -rq "run_status: succeeded" "$vault/Automation/Runs"
    podman stop --time 60 "$name" >/dev/null
    [[ "$(podman inspect --format '{{.State.ExitCode}} {{.State.OOMKilled}}' "$name")" == "0 false" ]] || fail "no clean stop"
    podman rm "$name" >/dev/null
    sed -i /^budget/d "$CI_SCRATCH/config/config.yaml"

    all_owned_by 1026 100 "$vault"
    [[ "$(stat -c %a "$vault/Health/Dentist.md")" == 664 ]] || fail "the note lost its mode"
    [[ -z "$(find "$vault/Automation" -type f ! -perm 644 -print -o -type d ! -perm 755 -print)" ]] || fail "new files have odd modes"
}

step "the inbox story, started as root on a state folder that root owns"
new_vault as-root
mkdir "$CI_SCRATCH/state"
story "${as_in_compose[@]}" --volume "$CI_SCRATCH/state:/state"
all_owned_by 1026 100 "$CI_SCRATCH/state"

step "a later start with PUID takes the state along, and does not bring deleted examples back"
rm "$vault/Automation/Jobs/Vault health.md"
chown -R 1500:100 "$vault"
chown 1026 "$vault"
podman run --rm "${options[@]}" "${as_in_compose[@]}" --env PUID=1500 --env PGID=100 \
    --volume "$vault:/vault" --volume "$CI_SCRATCH/state:/state" "$image" run "Try an approval" >/dev/null
all_owned_by 1500 100 "$CI_SCRATCH/state" "$vault/Automation"
[[ ! -e "$vault/Automation/Jobs/Vault health.md" ]] || fail "an example came back"

step "the inbox story, with --user, no capabilities and a named volume"
new_vault as-user
story --user 1026:100 --volume "$name-user:/state"

step "pod.yaml"
new_vault pod
sed -e "s|/srv/vault|$vault|; s|localhost/vaultrun:latest|$image|" \
    -e "s/\(name\|claimName\): vaultrun\(-state\)\?$/\1: $name-pod\2/" \
    -e '/runAsUser\|\/uid/s/1000/1026/; /Group\|\/gid/s/1000/100/' container/pod.yaml >"$CI_SCRATCH/pod.yaml"
# The limits that `options` sets, which a pod's file cannot.
printf '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n' >"$CI_SCRATCH/containers.conf"
CONTAINERS_CONF="$CI_SCRATCH/containers.conf" podman kube play --quiet --network none "$CI_SCRATCH/pod.yaml" >/dev/null
eventually grep -q "Everything is fine" "$vault/Automation/Status.md"
podman exec "$name-pod-$name-pod" vaultrun health
podman exec "$name-pod-$name-pod" vaultrun run "Try an approval" >/dev/null
grep -rq -e "- \[ \] Approve" "$vault/Automation/Approvals"
all_owned_by 1026 100 "$vault"
podman kube down "$CI_SCRATCH/pod.yaml" >/dev/null

step "photos, recordings and a thousand PDFs"
new_vault files
pip_install pillow pillow
"$CI_TOOLS/pillow/bin/python" .ci/large_files.py "$vault"
mkdir -p "$vault/Automation/Jobs" "$CI_SCRATCH/files-state"
chown -R 1026:100 "$vault" "$CI_SCRATCH/files-state"
printf -- '---\ngather: Photos/*.jpg\nallowed-tools: []\noutput: Album\n---\nDescribe these.\n' | save Automation/Jobs/Album.md
printf -- '---\nfor-each: Recordings/*.wav\nallowed-tools: []\n---\nWrite this up.\n' | save Automation/Jobs/Memos.md
# in_128m ARGUMENT...: with no swap to fall back on.
in_128m() {
    podman run --rm "${options[@]}" --memory-swap=128m --user 1026:100 --volume "$vault:/vault" \
        --volume "$CI_SCRATCH/files-state:/state" "$image" "$@"
}
in_128m run Album >/dev/null
grep -q "30 pictures" "$vault/Album.md" || fail "not all photos were in the request"
in_128m run Memos >/dev/null
said="$(in_128m index 2>&1)"
[[ $said != *"cannot be read"* ]] || fail "$said"
said="$(in_128m tool match '{"pattern": "The first frost|Heard 24 megabytes", "regex": true}')"
[[ $said == "2004 lines match in 1004 notes."* ]] || fail "not every PDF and recording has its text: ${said:0:200}"
said="$(in_128m search derailleur 2>&1)"
[[ $said == *page=* && $said != *"yet to be read"* ]] || fail "the PDFs are not indexed: ${said:0:200}"
