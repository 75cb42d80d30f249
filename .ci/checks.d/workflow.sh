# Lints the release workflow and the deployment files, none of which can be run here.
set -euo pipefail
source .ci/lib.sh

conda_install actionlint actionlint
conda_install compose docker-compose
PATH="$CI_TOOLS/actionlint/bin:$PATH" actionlint .github/workflows/*.yaml
# From standard input, as from a web form.
"$CI_TOOLS/compose/bin/docker-compose" -f - <container/compose.yaml --profile ollama config --quiet
