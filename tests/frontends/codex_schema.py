"""Validates JSON on stdin against one of the hook schemas embedded in the Codex binary."""

import json
import mmap
import sys

import jsonschema

codex, title = sys.argv[1:]
with open(codex, "rb") as file:
    binary = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
end = binary.find(f'"title": "{title}"'.encode())
assert end > 0, f"Codex has no schema {title}"
start = binary.rfind(b'{\n  "$schema"', 0, end)
schema, _ = json.JSONDecoder().raw_decode(
    binary[start : end + 200].decode(errors="replace")
)
jsonschema.validate(json.load(sys.stdin), schema)
