#!/usr/bin/env python3
"""Runs the real harnesses against a mock model, through skilldeck.

usage: unshare -n tests/harnesses/run.py SKILLDECK BIN_FOLDER [--record] [HARNESS...]

BIN_FOLDER holds claude, codex, opencode, gemini and node, from a private npm prefix. Each run gets a cleared
environment, a scratch home and a made-up key, in a network namespace with nothing but the mock.
--record rewrites recorded/, which the ordinary tests replay.
"""

import fcntl
import json
import re
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
from mock import Mock, tool_names  # noqa: E402

SHELL = {"claude": "Bash", "codex": "exec_command", "opencode": "bash", "gemini": "run_shell_command"}
LOAD = {
    "claude": ("Skill", {"skill": "origami"}),
    "codex": ("exec_command", {"cmd": "cat .agents/skills/origami/SKILL.md"}),
    "opencode": ("skill", {"name": "origami"}),
    "gemini": ("activate_skill", {"name": "origami"}),
}
binary, bin_folder, *rest = sys.argv[1:]
binary, bin_folder = Path(binary).resolve(), Path(bin_folder).resolve()
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], "run this under `unshare -n`"
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # Brings loopback up.
mock, failures = Mock(), []


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def skill(name, body, more=""):
    return f"---\nname: {name}\ndescription: Folds {name}. Use when folding.\n{more}---\n{body}\n"


class Place:
    """A project and a home in which one harness talks to the mock."""

    def __init__(self, folder, harness):
        self.harness, self.root, self.project, home = harness, folder, folder / "project", folder / "home"
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": mock.url + "/v1", "apiKey": "made-up"}, "models": {"m": {}}}
        write(home / ".config/opencode/opencode.json", json.dumps({"provider": {"mock": provider}, "model": "mock/m"}))
        codex = 'model = "m"\nmodel_provider = "m"\n[model_providers.m]\n'
        write(home / ".codex/config.toml", codex + f'name = "m"\nbase_url = "{mock.url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n')
        write(home / ".gemini/settings.json", json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}}))
        for agent in (".claude", ".agents", ".gemini"):
            write(home / agent / "skills/private-habit/SKILL.md", skill("private-habit", "Mine."))
        write(folder / "bin" / harness, f'#!/bin/bash\nset -o pipefail\n"{bin_folder}/{harness}" "$@" | tee /dev/fd/3 3>&1 > "{folder}/said"\n')
        (folder / "bin" / harness).chmod(0o755)
        self.env = {
            "PATH": f"{folder}/bin:{bin_folder}:/usr/bin:/bin", "HOME": str(home), "SKILLDECK_HOME": str(home / "skilldeck"),
            "ANTHROPIC_BASE_URL": mock.url, "GOOGLE_GEMINI_BASE_URL": mock.url, "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", **dict.fromkeys(["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_KEY"], "made-up-key"),
        }

    def run(self, turns, *args, stdin="", record=None):
        mock.play(turns)
        done = subprocess.run([binary, *args, "--json"], cwd=self.project, env=self.env, input=stdin, capture_output=True, text=True, timeout=240)
        self.output, self.sent = done.stdout + done.stderr, json.dumps(mock.requests)
        self.tools = [name for name, _ in tool_names(mock.requests[0])] if mock.requests else []
        if record and "--record" in rest:
            # The opening event lists the harness's own commands and says nothing that is read.
            lines = [line for line in (self.root / "said").read_text().splitlines(True) if '"subtype":"init"' not in line]
            write(Path(__file__).parent / f"recorded/{self.harness}-{record}.jsonl", re.sub(r"/tmp/[\w.-]+", "/scratch", "".join(lines)))
        return done.returncode, json.loads(done.stdout or "{}")

    def expect(self, what, holds):
        print("ok  " if holds else "FAIL", self.harness, what, "" if holds else f"\n  tools {self.tools}\n  {self.output[-900:]}", flush=True)
        failures.extend([] if holds else [what])


def try_harness(place):
    harness, project = place.harness, place.project
    for size in (40, 2500):
        lines = [f"Fold number {n:05} goes along the crease." for n in range(size)]
        write(project / "origami/SKILL.md", skill("origami", "\n".join(lines)))
        denial = ["--deny", "shell"] if size > 40 else ["--allow", "shell"]
        status, _ = place.run(["Folded."], "dispatch", "fold origami", "--harness", harness, *denial, record="answer")
        place.expect(f"gets {size * 41 // 1000} kB of skill whole", status == 0 and all(line in place.sent for line in lines))
        place.expect(f"after {' '.join(denial)}, is offered {len(place.tools)} tools", place.tools and (SHELL[harness] in place.tools) == (size == 40))

    status, result = place.run([400], "dispatch", "anything", "--harness", harness, record="failure")
    place.expect("reports an API failure as one", status == 3 and "mock refuses" in result["error"]["message"])

    write(project / "origami/SKILL.md", skill("origami", "Start from a square."))
    write(project / "fact.txt", "the crane has 17 folds")
    status, result = place.run([("file-read", {"path": "fact.txt"}), "Seventeen."], "run", "origami", "-m", f"harness/{harness}")
    place.expect("as the model, calls a tool through mcp", result.get("result") == "Seventeen." and "17 folds" in place.sent)
    others = [tool for tool in place.tools if not re.search("file.|shell$|result.read", tool)]
    place.expect(f"as the model, has no shell of its own: {others}", SHELL[harness] not in place.tools)

    write(project / "origami/evals/evals.json", json.dumps([{"prompt": "Fold", "constraints": [{"called": "skill-load"}, {"contains": "square"}]}]))
    status, _ = place.run([LOAD[harness], "A square."], "test", "origami", "--harness", harness, record="load")
    place.expect("loads the skill in a test, and sees none of the user's", status == 0 and "Folds origami" in place.sent and "private-habit" not in place.sent)

    if harness == "claude":
        write(project / "twice/SKILL.md", skill("twice", "Double :arg[n]."))
        module = "export const frontmatter = {};\nexport default async (ctx, {n}) => n * 2;\n"
        turns = [("gateway-receive", {"message": "Round it?"}), ("file-write", {"path": "twice/index.skill.js", "content": module}), "Done."]
        place.run(turns, "compile", "twice", "--yes", "--elicit", "-m", "harness/claude", stdin="never round\n")
        place.expect("passes on an elicit question", "Round it?" in place.output and "never round" in place.sent)
        place.expect("compiles", place.run([], "run", "twice", "--args", '{"n": 21}')[1].get("result") == 42)


for name in [name for name in rest if name in SHELL] or SHELL:
    with tempfile.TemporaryDirectory() as folder:
        try_harness(Place(Path(folder), name))
sys.exit(bool(failures))
