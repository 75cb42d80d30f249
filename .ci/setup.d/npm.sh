# The reference MCP servers, the official MCP client, the two CLIs that can stand in for a model,
# and Moment, which formats Obsidian's dates.
apt_install iproute2 util-linux
conda_install node nodejs=24
export PATH="$CI_TOOLS/node/bin:$PATH"
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$CI_TOOLS/npm" \
    @modelcontextprotocol/sdk@1.32.3 \
    @modelcontextprotocol/server-everything@2026.8.31 \
    @modelcontextprotocol/server-filesystem@2026.8.31 \
    @anthropic-ai/claude-code@2.1.358 \
    @openai/codex@0.177.4 \
    moment@2.31.0
export VAULTRUN_TEST_NPM="$CI_TOOLS/npm/node_modules"
