#!/usr/bin/env python3
"""Has a released skilldeck write one small sample of each of its stored formats.

usage: make.py BINARY OUT

Each function in SAMPLES runs the binary in a new project with a new home, against a scripted model
on loopback. What it leaves is copied to OUT/NAME. README.md describes the placeholders.
"""

import fcntl
import hashlib
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ENTER = "\r"


class Model(BaseHTTPRequestHandler):
    """Plays `turns` in order, and then repeats the last."""

    turns = []

    def do_GET(self):
        self.send("application/json", json.dumps({"data": [{"id": "m"}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/embeddings"):
            rows = [{"index": n, "embedding": [1, 0]} for n in range(len(request["input"]))]
            self.send("application/json", json.dumps({"data": rows}))
            return
        delta = self.turns.pop(0) if len(self.turns) > 1 else self.turns[0]
        chunks = [
            {"choices": [{"delta": delta, "finish_reason": "stop"}]},
            {"choices": [], "usage": {"prompt_tokens": 20, "completion_tokens": 5}},
        ]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        self.send("text/event-stream", events + "data: [DONE]\n\n")

    def send(self, content_type, body):
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def say(text):
    return {"content": text}


def call(tool, **args):
    function = {"name": tool, "arguments": json.dumps(args)}
    return {"tool_calls": [{"index": 0, "id": "c1", "function": function}]}


def skill(name, body="Do the job."):
    return f"---\nname: {name}\ndescription: Stands for {name}. Use when testing.\n---\n{body}\n"


def short_hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Scratch:
    def __init__(self, root, binary, model_url):
        self.root = root
        self.binary = binary
        self.project = root / "project"
        for folder in ["project", "home", "temp"]:
            (root / folder).mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "HOME": str(root / "home"),
            "SKILLDECK_HOME": str(root / "home"),
            "TMPDIR": str(root / "temp"),
            "SKILLDECK_BASE_URL": model_url,
            "OLLAMA_HOST": model_url,
        }

    def write(self, path, content):
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")

    def run(self, *args, model=None, exit=0):
        if model:
            Model.turns = list(model)
            args += ("--model", "compat/m")
        self.run_program(self.binary, *args, exit=exit)

    def run_program(self, *command, exit=0):
        done = subprocess.run(
            command, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == exit, f"{command}: exit {done.returncode}\n{done.stdout}{done.stderr}"

    def type_and_crash(self, name, text):
        """Types at the start of a skill in the workbench, and kills it once that is backed up."""
        keyboard, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        workbench = subprocess.Popen([self.binary], cwd=self.project, env=self.env, start_new_session=True, **streams)
        screen = bytearray()

        def wait_until(holds):
            deadline = time.monotonic() + 60
            while not holds():
                assert time.monotonic() < deadline, screen
                if select.select([keyboard], [], [], 0.05)[0]:
                    screen.extend(os.read(keyboard, 1 << 16))

        try:
            wait_until(lambda: b"Cascade" in screen)
            os.write(keyboard, f"/{name}{ENTER}e{text}".encode())
            wait_until(lambda: any(text in file.read_text() for file in self.root.glob("home/**/unsaved/*.json")))
        finally:
            workbench.kill()
            workbench.wait()

    def save(self, out):
        placeholders = {
            str(self.root): "@ROOT@",
            short_hash(str(self.project)): "@PROJECT_HASH@",
            short_hash(f"file://{self.root}/upstream "): "@SOURCE_HASH@",
        }
        for file in [*self.project.rglob("*"), *(self.root / "home").rglob("*")]:
            if not file.is_file():
                continue
            path = str(file.relative_to(self.root)).replace("/.", "/dot-")
            content = file.read_bytes()
            for actual, placeholder in placeholders.items():
                path = path.replace(actual, placeholder)
                content = content.replace(actual.encode(), placeholder.encode())
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (out / path).write_bytes(content)


def starter(scratch):
    scratch.run("init")
    scratch.run("baseline", "triage", "--yes")
    scratch.run("run", "triage", "--args", '{"commits": ["fix: the gauge"]}')


def evals(scratch):
    case = {
        "id": "a",
        "prompt": "Brew",
        "files": {"leaf.txt": "sencha"},
        "constraints": [{"called": "file-read"}],
        "assertions": ["Gives a time"],
    }
    grade = {"n": 1, "reason": "It does.", "quote": "One minute", "passed": True}
    turns = [call("file-read", path="leaf.txt"), say("One minute")]
    scratch.write("tea/SKILL.md", skill("tea"))
    scratch.write("tea/evals/evals.json", [case])
    scratch.write("tea/evals/triggers.json", [{"query": "Brew some tea", "should_trigger": True}])
    scratch.run("test", model=[*turns, say(json.dumps({"grades": [grade]}))])
    scratch.run("test", "--triggers", model=[call("skill-load", skill="tea")])
    scratch.run("run", "tea", model=[call("file-list"), say("Two minutes")])


def journal(scratch):
    scratch.write("tea/SKILL.md", skill("tea"))
    scratch.write("tea/evals/evals.json", [{"id": "a", "prompt": "Brew", "constraints": [{"called": "file-list"}]}])
    scratch.run("test", "--max-tokens", "10", model=[call("file-list")], exit=3)


def plans(scratch):
    frontmatter = "export const frontmatter = {description: 'Reads a file.', 'allowed-tools': 'file-read'};\n"
    scratch.write("read.skill.js", frontmatter + "export default (ctx, args) => ctx.manager.invoke('file-read', args);\n")
    scratch.write("skilldeck-pool.yaml", "version: 1\nagents:\n  reader: {skills: [read]}\n")
    steps = [
        {"id": "first", "skill": "read", "agent": "reader", "args": {"path": "first.txt"}},
        {"id": "second", "skill": "read", "agent": "reader", "args": {"path": "second.txt"}, "after": ["first"]},
    ]
    scratch.write("plan.json", {"version": 1, "steps": steps})
    scratch.write("first.txt", "One.")
    scratch.run("compose", "--run", "plan.json", exit=1)
    scratch.run("compose", "the gate", "--workflow", "debug_issue", "--save-plan", "debug.plan.yaml")
    files = [{"path": "notes.txt", "purpose": "Notes"}]
    scratch.run("architect", "some notes", model=[call("skill-complete", summary="Notes", files=files)])


def supply(scratch):
    for name in ["knots", "sails"]:
        scratch.write(f"../upstream/{name}/SKILL.md", skill(name))
    git = ["git", "-C", "../upstream", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for args in [["init"], ["add", "-A"], ["commit", "-m", "Add skills"]]:
        scratch.run_program(*git, *args)
    source = f"[[sources]]\nname = 'up'\nurl = 'file://{scratch.root}/upstream'\ntier = 'trusted'\n"
    scratch.write("../home/config.toml", source)
    scratch.run("refresh", "--confirm")
    scratch.run("vault", "add", "knots", "--yes")
    scratch.run("install", "vault:knots", "--agent", "claude-code", "--yes")
    scratch.write("rope/SKILL.md", skill("rope"))
    scratch.run("install", "rope", "--agent", "claude-code", "--global", "--yes")
    scratch.run("discover", "sails", "--embedder", "compat/e")


def changes(scratch):
    for name in ["applied", "pending", "unsaved"]:
        scratch.write(f"{name}/SKILL.md", skill(name))

    def revision(name):
        return [call("file-write", path=f"{name}/SKILL.md", content=skill(name, "Do it well.")), say("Done.")]

    scratch.run("revise", "applied", "--yes", model=revision("applied"))
    scratch.run("revise", "pending", model=revision("pending"), exit=1)
    scratch.type_and_crash("unsaved", "Typed")


def settings(scratch):
    scratch.write("tea/SKILL.md", skill("other-name"))
    scratch.write(
        "../home/config.toml",
        'theme = "dark"\nmouse = false\n\n[prices."compat/kept"]\ninput = 10000.0\noutput = 10000.0\n\n'
        '[limits]\nagent_turns = 2\n\n[keys.normal]\n"ctrl-e" = "edit"\n',
    )
    scratch.run("doctor", "--use", "compat/kept")
    scratch.run("permissions", "--trust", "--allow-env", "TIDE_STATION")
    scratch.run("check", "--write-baseline", "known.json")


def factory(scratch):
    cases = [{"input": f"Request number {n}", "reference": f"Reference number {n}"} for n in range(3)]
    middling = [say('{"score": 5, "evidence": "ok"}')]
    for name in ["finished", "stopped"]:
        brief = {"name": name, "purpose": "Poems", "cases": cases, "repeats": 2, "budget": {"experiments": 2}}
        scratch.write(f"{name}/SKILL.md", skill(name))
        scratch.write(f"{name}.brief.json", brief)
    scratch.run("factory", "--brief", "finished.brief.json", model=middling)
    scratch.run("factory", "--brief", "stopped.brief.json", "--max-tokens", "150", "-j", "1", model=middling, exit=1)


SAMPLES = [starter, evals, journal, plans, supply, changes, settings, factory]


def main():
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    binary = Path(sys.argv[1]).resolve()
    out = Path(sys.argv[2])
    out.mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for sample in SAMPLES:
        with tempfile.TemporaryDirectory() as root:
            scratch = Scratch(Path(root).resolve(), binary, f"http://127.0.0.1:{server.server_port}/v1")
            sample(scratch)
            scratch.save(out / sample.__name__)


if __name__ == "__main__":
    main()
