#!/usr/bin/env python3
"""Has the real agents hold the same conversations with a scripted model, so that they write their logs.

usage: unshare -n tests/agents/write_logs.py BIN_FOLDER OUT_FOLDER [AGENT...]

BIN_FOLDER is as for measure.py, with copilot too. OpenCode needs rg to load a skill.
Each agent gets OUT_FOLDER/AGENT/home and OUT_FOLDER/AGENT/project.
"""

import json
import os
import pty
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

sys.dont_write_bytecode = True
import real_agents  # noqa: E402
from measure import bring_up_loopback  # noqa: E402
from scripted_model import REFUSAL, Server  # noqa: E402

FOLDERS = {"claude-code": ".claude", "codex": ".agents", "opencode": ".opencode", "gemini": ".gemini", "copilot": ".github"}
SKILLS = {
    "notes": "Drafts release notes from the changes in a version. Use when asked for release notes.",
    "tables": "Tidies markdown tables. Use when a table is misaligned.",
    "idle": "Waters the office plants. Use when a plant is dry.",
}
NEW, RESUME, FORK = "new", "resume", "fork"
TYPED = "typed"
CONVERSATIONS = [
    (NEW, "Draft the notes for version 2"),
    (RESUME, "Which changes belong in the release notes of this version?"),
    (RESUME, TYPED),
    (FORK, "Now tidy my table"),
    (NEW, "Try the ghost"),
    (NEW, "Hand this to a helper"),
    (NEW, "Reword the skill"),
    (NEW, "Read up on it first"),
    (NEW, "Draft them, and break"),
]


def calls(agent, skills):
    """How this agent's model loads a skill, reads one, edits one, and starts a helper."""
    file = f"{skills}/%s/SKILL.md"
    task = {"description": "Helper", "prompt": "Helper, draft them"}
    if agent == "claude-code":
        return (
            lambda name: ("Skill", {"skill": name}),
            lambda name: ("Read", {"file_path": file % name}),
            ("Edit", {"file_path": file % "idle", "old_string": "Follow", "new_string": "Obey"}),
            ("Agent", task | {"subagent_type": "general-purpose", "run_in_background": False}),
        )
    if agent == "codex":

        def shell(command):
            return ("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

        return (
            lambda name: shell(f"cat {file % name}"),
            lambda name: ("exec_command", {"cmd": f"sed -n '1,200p' .agents/skills/{name}/SKILL.md"}),
            shell(f"sed -i s/Follow/Obey/ {file % 'idle'}"),
            ("collaboration.spawn_agent", {"message": task["prompt"], "task_name": "helper"}),
        )
    if agent == "opencode":
        return (
            lambda name: ("skill", {"name": name}),
            lambda name: ("read", {"filePath": file % name}),
            ("edit", {"filePath": file % "idle", "oldString": "Follow", "newString": "Obey"}),
            ("task", task | {"subagent_type": "general"}),
        )
    if agent == "gemini":
        return (
            lambda name: ("activate_skill", {"name": name}),
            lambda name: ("read_file", {"file_path": file % name}),
            ("replace", {"file_path": file % "idle", "old_string": "Follow", "new_string": "Obey", "instruction": "Reword it"}),
            ("invoke_agent", {"agent_name": "generalist", "prompt": task["prompt"]}),
        )
    return (
        lambda name: ("skill", {"skill": name}),
        lambda name: ("view", {"path": file % name}),
        ("edit", {"path": file % "idle", "old_str": "Follow", "new_str": "Obey"}),
        ("task", task | {"agent_type": "general-purpose", "name": "helper"}),
    )


def script(agent, skills):
    load, read, edit, helper = calls(agent, skills)
    return {
        "Helper, draft them": [load("notes")],
        "Draft the notes for version 2": [load("notes")],
        "Which changes belong": [],
        "for version 3": [],
        "Now tidy my table": [load("tables")],
        "Try the ghost": [load("ghost")],
        "Hand this to a helper": [helper, ("collaboration.wait_agent", {})] if agent == "codex" else [helper],
        "Reword the skill": [read("idle"), edit],
        "Read up on it first": [read("tables")],
        "Draft them, and break": [load("notes"), REFUSAL],
    }


def command(agent, url, home, start, prompt):
    flags = []
    if prompt == TYPED:
        prompt = {"codex": "$notes for version 3", "opencode": "for version 3"}.get(agent, "/notes for version 3")
        flags = ["--command", "notes"] if agent == "opencode" else []
    if agent == "copilot":
        env = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "m", "COPILOT_OFFLINE": "true"}
        return ["-p", prompt, "--allow-all", *([] if start == NEW else ["--continue"])], env
    args, env = real_agents.command(agent, url, home, prompt)
    if agent == "claude-code":
        flags = {NEW: [], RESUME: ["--continue"], FORK: ["--continue", "--fork-session"]}[start]
        return [*args, *flags, "--allowedTools", "Skill,Read,Edit,Agent"], env
    if agent == "codex":
        args.remove("--ephemeral")
        newest = sorted(home.glob(".codex/sessions/*/*/*/*.jsonl"))[-1:]
        flags = [] if start == NEW else [start, newest[0].stem[-36:]]
        return [*args[:-1], "--sandbox", "danger-full-access", *flags, prompt], env
    if agent == "opencode":
        return [*args, *flags, *{NEW: [], RESUME: ["--continue"], FORK: ["--continue", "--fork"]}[start]], env
    return [*args, "--yolo", *([] if start == NEW else ["--resume", "latest"])], env


def type_in_terminal(program, args, prompt, **process):
    """Gemini CLI and Copilot take a slash command only there. The first enter answers a question about trust, if there is one."""
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    agent = subprocess.Popen([program, *args], stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True, **process)
    screen = bytearray()

    def watch():
        while True:
            screen.extend(os.read(keyboard, 65536))

    threading.Thread(target=watch, daemon=True).start()
    for seconds, keys in [(25, "\r"), (5, prompt), (2, "\r"), (10, "/quit"), (2, "\r"), (5, "")]:
        time.sleep(seconds)
        os.write(keyboard, keys.encode())
    agent.terminate()
    return subprocess.CompletedProcess(args, 0, bytes(screen), b"")


def write_logs(agent, programs, root):
    skills = root / "project" / FOLDERS[agent] / "skills"
    for name, description in SKILLS.items():
        (skills / name).mkdir(parents=True)
        body = f"# The {name} skill\n\nFollow the house rules for {name}, and say what you did.\n"
        (skills / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{body}")
    (root / "home").mkdir()
    server = Server(script(agent, skills))
    for start, prompt in CONVERSATIONS:
        args, env = command(agent, server.url, root / "home", start, prompt)
        env |= {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(root / "home")}
        program = programs / real_agents.PROGRAMS.get(agent, agent)
        if prompt == TYPED and agent in ("gemini", "copilot"):
            at = args.index("-p")
            done = type_in_terminal(program, args[:at] + args[at + 2 :], args[at + 1], cwd=root / "project", env=env | {"TERM": "xterm"})
        else:
            done = subprocess.run([program, *args], cwd=root / "project", env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
        print(agent, start, prompt, done.returncode, done.stdout[-60:], done.stderr[-200:] if done.returncode else "", flush=True)
    server.shutdown()


if __name__ == "__main__":
    bring_up_loopback()
    for agent in sys.argv[3:] or FOLDERS:
        write_logs(agent, Path(sys.argv[1]), Path(sys.argv[2]).resolve() / agent)
