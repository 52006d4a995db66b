#!/usr/bin/env python3
"""Runs a factory build in the current folder against a scripted model, for the manual's screenshot.

    tests/factory_demo.py PROGRAM

The folder must hold the example project.
"""

import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

SKILL = "shipping/skills/commit-message/SKILL.md"
# The rule that each experiment adds, and how many points of ten it is worth.
EXPERIMENTS = [
    ("Name the scope after the folder.", 2),
    ("Always add a body.", -2),
    ("Say what changed, not how.", 1),
    ("Avoid the word update.", 0),
    ("Put issue numbers in a footer.", 1),
]
edits_made = 0


def answer(messages):
    global edits_made
    system = messages[0]["content"]
    if "You score an output" in system:
        return {"content": json.dumps({"score": int(messages[1]["content"].split("worth ")[1].split()[0])})}
    if "one experiment" not in system:
        gain = sum(points for rule, points in EXPERIMENTS if rule in system)
        return {"content": f"worth {5 + gain if system.startswith('# Commit') else 3} points"}
    if messages[-1]["role"] == "tool":
        return {"content": EXPERIMENTS[edits_made - 1][0]}
    edit = {"path": SKILL, "old_text": "no code fence.", "new_text": f"no code fence. {EXPERIMENTS[edits_made][0]}"}
    edits_made += 1
    return {"tool_calls": [{"id": "1", "type": "function", "function": {"name": "file-edit", "arguments": json.dumps(edit)}}]}


class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        choice = {"message": answer(request["messages"]), "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


def main():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cases = [{"input": f"Change number {n} is ready", "reference": f"fix: mend part {n}"} for n in range(10)]
    brief = {"name": "commit-message", "purpose": "Writes a commit message.", "cases": cases, "target": 0.9}
    Path("brief.json").write_text(json.dumps(brief))
    env = os.environ | {"SKILLDECK_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"}
    command = [sys.argv[1], "factory", "autoresearch", "--brief", "brief.json", "--model", "compat/scripted", "--yes"]
    subprocess.run(command, env=env, check=True)


if __name__ == "__main__":
    main()
