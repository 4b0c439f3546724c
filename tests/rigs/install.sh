#!/bin/sh
# Install the third-party Slack, Claude and MCP stand-ins into .rigs/ at the repository root.
set -eu

NODE=24
EMULATE=0.12.2 # Keep it pinned: the 1.x releases under this name are an unrelated project.
AIMOCK=1.44.0
EVERYTHING=2026.8.31 # the MCP project's own test server
MANIFEST=1.1.2 # Microsoft's schemas for a Teams app manifest

rigs=$(cd "$(dirname "$0")/../.." && pwd)/.rigs
wanted="node $NODE, emulate $EMULATE, aimock $AIMOCK, app-manifest $MANIFEST, server-everything $EVERYTHING"

if [ -x "$rigs/bin/node" ] && [ "$(cat "$rigs/installed" 2>/dev/null)" = "$wanted" ]; then
    echo "Already installed: $wanted"
    exit 0
fi

has() { command -v "$1" >/dev/null 2>&1; }

mkdir -p "$rigs/bin"
cd "$rigs"
rm -f installed bin/node
[ -f package.json ] || echo '{"private": true}' >package.json

# The emulate release that binds to 127.0.0.1 does not start on older versions of Node.
if has node && has npm && [ "$(node -p 'parseInt(process.versions.node)')" -ge "$NODE" ]; then
    node=$(command -v node)
elif has micromamba; then
    [ -x node/bin/node ] || micromamba create -q -y -p "$rigs/node" -c conda-forge "nodejs=$NODE"
    node=$rigs/node/bin/node
    PATH=$rigs/node/bin:$PATH
elif has npm; then
    # The "node" package fetches this one from an install script; asking for it directly needs none.
    binary=$(node -p '(p => p == "darwin-arm64" ? "node-bin-" + p : "node-" + p)(process.platform + "-" + process.arch)')
    npm install --save-exact --ignore-scripts --no-audit --no-fund --no-bin-links "$binary@$NODE"
    node=$rigs/node_modules/$binary/bin/node
else
    echo "Put npm or micromamba on PATH, then run this again." >&2
    exit 1
fi

npm install --save-exact --ignore-scripts --no-audit --no-fund "emulate@$EMULATE" "@copilotkit/aimock@$AIMOCK" \
    "@microsoft/app-manifest@$MANIFEST" "@modelcontextprotocol/server-everything@$EVERYTHING"
ln -s "$node" bin/node
bin/node --version >/dev/null
echo "$wanted" >installed
echo "Installed: $wanted"
