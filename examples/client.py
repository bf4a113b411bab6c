"""Prints the current directory's errors, and the references to a name, through lspd's socket.

Usage: python3 client.py NAME, with a daemon running (`lspctl warm` starts one).
"""

import json
import os
import socket
import sys
from pathlib import Path
from typing import Any

default_socket_path = Path.home() / ".local/state/lspd/socket"
daemon = socket.socket(socket.AF_UNIX)
daemon.connect(os.environ.get("LSPD_SOCKET") or str(default_socket_path))
responses = daemon.makefile(encoding="utf-8")


def call(method: str, **params: Any) -> Any:
    params["cwd"] = os.getcwd()
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    daemon.sendall(json.dumps(request).encode() + b"\n")
    response = json.loads(responses.readline())
    if "error" in response:
        sys.exit(response["error"]["message"])
    if response["result"]["state"] != "fresh":
        print("may be incomplete:", *response["result"]["notes"], file=sys.stderr)
    return response["result"]["items"]


for item in call("check", severity="error"):
    print(f"{item['path']}:{item['line']}: {item['message']}")
for item in call("references", target=sys.argv[1]):
    print(f"{item['path']}:{item['line']}: {item['text'].strip()}")
