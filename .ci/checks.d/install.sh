# Installs the program as users do, outside the checkout, and runs `demo` with it.
set -euo pipefail
source .ci/lib.sh

# Sharing the tests' target folder spares the dependencies whose features are the same.
target="$PWD/target"
install=(cargo install --quiet --locked --debug --target-dir "$target")

cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf "$target"/package/vaultrun-*.crate -C "$CI_SCRATCH"
"${install[@]}" --path "$CI_SCRATCH"/vaultrun-*/ --root "$CI_SCRATCH/from-package"
rm -r "$CI_SCRATCH"/vaultrun-*/
check_demo "$CI_SCRATCH/from-package/bin/vaultrun"

"${install[@]}" --git "file://$PWD" --rev "$(git rev-parse HEAD)" --root "$CI_SCRATCH/from-git"
check_demo "$CI_SCRATCH/from-git/bin/vaultrun"
