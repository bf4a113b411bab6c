"""A language server that reports how it was started and configured.

Hover returns these inputs as JSON. Each line that contains `bad` is an error. A diagnostic request
exits the process if the document contains `crash`, and is not answered if it contains `hang`. With
`--port N` it listens on that loopback port.
"""

import json
import os
import socket
import sys

reader, writer = sys.stdin.buffer, sys.stdout.buffer
if "--port" in sys.argv:
    port = int(sys.argv[sys.argv.index("--port") + 1])
    connection, _ = socket.create_server(("127.0.0.1", port)).accept()
    reader = writer = connection.makefile("rwb")
inputs = {"args": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd()}
documents = {}
pending_hover_ids = []


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    writer.write(b"Content-Length: %d\r\n\r\n" % len(body) + body)
    writer.flush()


def handle_diagnostic(request, text):
    if "crash" in text:
        sys.exit("out of cheese")
    items = []
    for line_index, line in enumerate(text.split("\n")):
        if "bad" in line:
            position = {"line": line_index, "character": 0}
            items.append(
                {"range": {"start": position, "end": position}, "message": "bad"}
            )
    if "hang" not in text:
        send(id=request["id"], result={"kind": "full", "items": items})


while header := reader.readline():
    reader.readline()
    message = json.loads(reader.read(int(header.split(b":")[1])))
    method, params = message.get("method"), message.get("params")
    if method is None:
        inputs["pulled"] = message["result"][0]
        send(id=pending_hover_ids.pop(), result={"contents": json.dumps(inputs)})
    elif method == "initialize":
        inputs["options"] = params.get("initializationOptions")
        capabilities = {"hoverProvider": True, "diagnosticProvider": {}}
        send(id=message["id"], result={"capabilities": capabilities})
    elif method == "workspace/didChangeConfiguration":
        inputs["pushed"] = params["settings"]
    elif method == "textDocument/didOpen":
        inputs["language"] = params["textDocument"]["languageId"]
        documents[params["textDocument"]["uri"]] = params["textDocument"]["text"]
    elif method == "textDocument/didChange":
        documents[params["textDocument"]["uri"]] = params["contentChanges"][0]["text"]
    elif method == "textDocument/hover":
        pending_hover_ids.append(message["id"])
        send(id="settings", method="workspace/configuration", params={"items": [{}]})
    elif method == "textDocument/diagnostic":
        handle_diagnostic(message, documents[params["textDocument"]["uri"]])
    elif method == "exit":
        break
    elif "id" in message:
        send(id=message["id"], result=None)
