"""The MCP project's server-everything, as a connector that somebody else wrote."""

from contextlib import asynccontextmanager

from tests.fakes.loopback import HOST, free_port
from tests.rigs.process import running

# It has no setting for its address, and would listen on every interface with no authentication.
ON_LOOPBACK = f"""
const {{ Server }} = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {{
  return listen.call(this, Number(port), "{HOST}", rest.find((one) => typeof one === "function"));
}};
"""


@asynccontextmanager
async def everything(folder):
    """Yields its URL. Its environment, which one of its tools prints, holds only what is set here."""
    port, preload = free_port(), folder / "loopback.cjs"
    preload.write_text(ON_LOOPBACK)
    env = {"PORT": str(port), "NODE_OPTIONS": f'--require "{preload}"'}
    async with running("mcp-server-everything", ["streamableHttp"], port, {}, env):
        yield f"http://{HOST}:{port}/mcp"
