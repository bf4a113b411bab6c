"""Lists the tools of `lspctl mcp` and calls each, with the official SDK.

Arguments: lspctl, the SDK's connection mode, and the root to report. The server starts in `/`
with the SDK's minimal environment.
"""

import json
import os
import sys
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters, types

lspctl, mode, root = sys.argv[1:]
CALLS = [
    ("lsp", {"operation": "definition", "target": "app.py:6:area"}),
    ("lsp_fix", {"path": "unused.py", "server": "ruff", "write": True}),
    ("lsp_refactor", {"operation": "rename", "target": "report", "to": "summary"}),
    ("lsp_diagnostics", {"paths": ["app.py"], "server": ["pyright", "ruff"]}),
]


async def list_roots(_):
    return types.ListRootsResult(roots=[types.Root(uri=Path(root).as_uri())])


async def main():
    env = {"LSPD_SOCKET": os.environ["LSPD_SOCKET"]}
    server = StdioServerParameters(command=lspctl, args=["mcp"], cwd="/", env=env)
    async with Client(server, mode=mode, list_roots_callback=list_roots) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {name for name, _ in CALLS}
        print(client.protocol_version)
        for name, arguments in CALLS:
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            print(f"> {name} {json.dumps(arguments)}\n{result.content[0].text}")


anyio.run(main)
