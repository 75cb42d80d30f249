# The reference for our cost arithmetic, at the version that the shipped catalogue came from.
pip_install genai-prices genai-prices==0.4.2
export VAULTRUN_TEST_GENAI_PRICES="$CI_TOOLS/genai-prices/bin/python"

# Moves the clock for the tests of caps that reset and batches that take hours.
apt_install faketime
