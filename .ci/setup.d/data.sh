# Unpacks the outside data (real vaults, recorded traffic), which is not part of this project.
if [[ -z "${VAULTRUN_TEST_DATA:-}" ]]; then
    export VAULTRUN_TEST_DATA="$CI_SCRATCH/data"
    mkdir "$VAULTRUN_TEST_DATA"
    for archive in "${VAULTRUN_TEST_ARCHIVES:-../shared/data}"/*.tar.gz; do
        tar -xzf "$archive" -C "$VAULTRUN_TEST_DATA"
    done
fi
