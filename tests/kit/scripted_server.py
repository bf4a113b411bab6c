"""A language server that injects faults which real servers do not produce on demand.

Each line that contains `bad` is an error. The method of each received message is logged to
`$HOME/scripted.log`. The arguments select the faults:

exit-at-start      exit immediately with a message on stderr
ignore-initialize  never answer `initialize`
hang               answer `initialize`, but no query
hang-search        never answer `references`; each definition is the file's start
block              on the first pull, write the FIFO `$HOME/blocked`, then read `$HOME/resume`
crash              exit on a query
crash-once         exit on the first query that any instance receives
truncate           exit in the middle of a response
noisy              print a banner, extra headers and 1 MiB of stderr
client-requests    defer queries until the client has answered four requests
apply-edit         send `workspace/applyEdit` for each opened file
ignore-shutdown    ignore `shutdown` and SIGTERM, and start a child that ignores SIGTERM
push               publish an empty list, then the real list with its version
indexing           report progress that never ends
stop-reading       stop reading stdin after `initialized`
invalid-json       answer a query with a body that is not JSON
oversized          answer a query with a `Content-Length` of 1 GiB
slow               take 25 s per query, at 10% of one CPU
high-memory        allocate 100 MiB
detached-child     start a grandchild in its own session, which allocates 100 MiB
busy-start         before `initialize`, spin until `$HOME/resume` exists
utf-8 utf-32       use this position encoding
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

faults = set(sys.argv[1:])
home = Path.home()
documents = {}
encoding = next((name for name in ("utf-8", "utf-32") if name in faults), "utf-16")
pending_request_ids = set()
deferred_requests = []


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    extra_header = b"Content-Type: application/vscode-jsonrpc\r\n" * ("noisy" in faults)
    sys.stdout.buffer.write(
        b"%sContent-Length: %d\r\n\r\n" % (extra_header, len(body)) + body
    )
    sys.stdout.flush()


def receive():
    header = sys.stdin.buffer.readline()
    if not header:
        return None
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))


def count_code_units(text):
    codec, unit = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}.get(
        encoding, ("utf-32-le", 4)
    )
    return len(text.encode(codec)) // unit


def compute_diagnostics(uri):
    items = []
    for line_index, line in enumerate(documents[uri].split("\n")):
        if "bad" in line:
            column = count_code_units(line[: line.index("bad")])
            start = {"line": line_index, "character": column}
            end = {"line": line_index, "character": column + 3}
            message = line.partition("say ")[2].encode().decode("unicode_escape")
            items.append(
                {"range": {"start": start, "end": end}, "message": message or "bad"}
            )
    return items


def handle_initialized():
    if "client-requests" in faults:
        for method, params in {
            "workspace/configuration": {"items": [{"section": "fake"}]},
            "client/registerCapability": {"registrations": []},
            "window/workDoneProgress/create": {"token": 1},
            "fake/unheardOf": {},
        }.items():
            pending_request_ids.add(method)
            send(id=method, method=method, params=params)
    if "stop-reading" in faults:
        signal.pause()
    if "indexing" in faults:
        value = {"kind": "begin", "title": "Indexing", "percentage": 40}
        send(method="$/progress", params={"token": 1, "value": value})


def handle_document_change(document, text):
    uri = document["uri"]
    documents[uri] = text
    if "push" in faults:
        method = "textDocument/publishDiagnostics"
        send(method=method, params={"uri": uri, "diagnostics": []})
        final_params = {
            "version": document["version"],
            "diagnostics": compute_diagnostics(uri),
        }
        send(method=method, params={"uri": uri, **final_params})
    if "apply-edit" in faults:
        start = {"line": 0, "character": 0}
        edit = {"range": {"start": start, "end": start}, "newText": "meddled"}
        params = {"edit": {"changes": {uri: [edit]}}}
        send(id="apply-edit", method="workspace/applyEdit", params=params)


def handle_query(request):
    marker = home / "crashed"
    if "crash" in faults or ("crash-once" in faults and not marker.exists()):
        marker.touch()
        sys.exit("out of cheese")
    if "truncate" in faults:
        sys.stdout.buffer.write(b'Content-Length: 99\r\n\r\n{"jsonrpc"')
        sys.exit(1)
    if "invalid-json" in faults or "oversized" in faults:
        length = 1 << 30 if "oversized" in faults else 5
        os.write(1, b"Content-Length: %d\r\n\r\nhello" % length)
        return
    uri = request["params"]["textDocument"]["uri"]
    if "hang" in faults or "hang" in documents[uri]:
        return
    if "hang-search" in faults and request["method"] == "textDocument/references":
        return
    deadline = time.monotonic() + 25 * ("slow" in faults)
    while time.monotonic() < deadline:
        busy_until = time.process_time() + 0.05
        while time.process_time() < busy_until:
            pass
        time.sleep(0.45)
    result = None
    if request["method"] == "textDocument/diagnostic":
        if "block" in faults:
            faults.remove("block")
            (home / "blocked").write_text("")
            (home / "resume").read_text()
        result = {"kind": "full", "items": compute_diagnostics(uri)}
    elif request["method"] == "textDocument/rename":
        result = json.loads((home / "edit.json").read_text())
    elif request["method"] == "textDocument/definition":
        start = {"line": 0, "character": 0}
        result = {"uri": uri, "range": {"start": start, "end": start}}
    elif request["method"] == "textDocument/hover":
        result = {"contents": f"column {request['params']['position']['character']}"}
    send(id=request["id"], result=result)


def handle_message(message):
    method, params = message.get("method"), message.get("params")
    if method is None:
        pending_request_ids.discard(message["id"])
        while deferred_requests and not pending_request_ids:
            handle_query(deferred_requests.pop())
    elif method == "initialize" and "ignore-initialize" not in faults:
        features = ["hover", "references", "rename"]
        features += ["diagnostic"] * ("push" not in faults)
        features += ["definition"] * ("hang-search" in faults)
        capabilities = {f"{name}Provider": True for name in features}
        capabilities["positionEncoding"] = encoding
        if "indexing" in faults:
            handle_initialized()
        send(id=message["id"], result={"capabilities": capabilities})
    elif method == "initialized":
        handle_initialized()
    elif method == "textDocument/didOpen":
        handle_document_change(params["textDocument"], params["textDocument"]["text"])
    elif method == "textDocument/didChange":
        handle_document_change(
            params["textDocument"], params["contentChanges"][0]["text"]
        )
    elif method == "shutdown" and "ignore-shutdown" not in faults:
        send(id=message["id"], result=None)
    elif method == "exit":
        sys.exit(0)
    elif method.startswith("textDocument/") and "id" in message:
        deferred_requests.append(message) if pending_request_ids else handle_query(
            message
        )
    elif method.startswith("$/") and "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "unknown"})


def spawn_detached_child():
    """Returns once the grandchild is orphaned, in its own session, and has allocated."""
    script = (
        "import os, signal; os.fork() and os._exit(0); data = b'x' * (100 << 20);"
        "print(flush=True); signal.pause()"
    )
    null_streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-c", script]
    child = subprocess.Popen(
        command, start_new_session=True, stdout=subprocess.PIPE, **null_streams
    )
    child.stdout.readline()
    child.wait()


if "exit-at-start" in faults:
    sys.exit("the licence has expired")
if "noisy" in faults:
    print("Welcome to the scripted server!\n\nReady", end="", flush=True)
    sys.stderr.write("chatter\n" * 131072)
if "ignore-shutdown" in faults:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
if "detached-child" in faults:
    spawn_detached_child()
allocation = b"x" * (100 << 20) * ("high-memory" in faults)
while "busy-start" in faults and not (home / "resume").exists():
    pass
log = os.open(home / "scripted.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
while message := receive():
    entry = message.get("method") or f"{message['id']}: {message.get('result')}"
    os.write(log, f"{entry}\n".encode())
    handle_message(message)
if "ignore-shutdown" in faults:
    signal.pause()
