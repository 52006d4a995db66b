#!/usr/bin/env python3
"""Lays skills before the real agents, and records what each tells its model of them.

usage: unshare -n tests/agents/measure.py BIN_FOLDER [SCENE...]

BIN_FOLDER holds claude, codex, opencode, gemini and node, from a private npm prefix. Each start gets a cleared environment, a scratch
home and a made-up key, in a network namespace with nothing but a server that keeps the request. The results go to measured/, and
tests/it/agents.rs holds `skilldeck listing` to them.
"""

import base64
import fcntl
import json
import socket
import struct
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
import real_agents  # noqa: E402
from scenes import FOLDERS, Link, Scene, all_scenes  # noqa: E402

SIOCSIFFLAGS = 0x8914
UP_AND_RUNNING = 0x41


def bring_up_loopback() -> None:
    if any(name.startswith(("eth", "en", "wl")) for _, name in socket.if_nameindex()):
        sys.exit("run this under `unshare -n`")
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))


def lay(scene: Scene, agent: str, root: Path) -> None:
    (root / "project").mkdir()
    (root / "home").mkdir()
    for path, content in scene.files.items():
        own = f"{FOLDERS[agent]}/skills"
        file = root / path.replace("home/SKILLS", f"home/{own}".replace(".opencode", ".config/opencode")).replace("SKILLS", own)
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            file.symlink_to(content.target)
        elif isinstance(content, bytes):
            file.write_bytes(content)
        else:
            file.write_text(content.replace("ROOT", str(root)))


def measure(scene: Scene, agent: str, programs: Path) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        lay(scene, agent, root)
        variables = {name: value.replace("ROOT", folder) for name, value in scene.variables.items()}
        flags = [f"--plugin-dir={plugin}" for plugin in scene.plugins]
        sent = real_agents.ask(agent, programs, root, variables, flags=flags)
    rows: list[dict[str, object]] = []
    for entry in real_agents.listing(agent, sent):
        if real_agents.is_built_in(entry):
            # The text is the agent's own, and only its length bears on other skills.
            rows.append({"name": entry.name, "built_in": len(entry.description)})
        else:
            rows.append({"name": entry.name, "description": entry.description, "path": entry.path and entry.path.removeprefix(f"{folder}/")})
    return rows


def stored(content: str | bytes | Link) -> object:
    """A file in the form that the cases in tests/cases use."""
    if isinstance(content, Link):
        return {"link": content.target}
    if isinstance(content, str):
        return content
    try:
        return content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}


def main() -> None:
    programs, *chosen = sys.argv[1:]
    bring_up_loopback()
    for scene in all_scenes():
        if chosen and scene.name not in chosen:
            continue
        # One record a line, so that a new version's changes show in a diff.
        records: list[dict[str, object]] = [{"variable": name, "value": value} for name, value in scene.variables.items()]
        records += [{"plugin": plugin} for plugin in scene.plugins]
        records += [{"file": path, "content": stored(content)} for path, content in scene.files.items()]
        for agent in scene.agents:
            rows = measure(scene, agent, Path(programs).resolve())
            records += [{"agent": agent, **row} for row in rows]
            print(f"{scene.name}: {agent} lists {len(rows)}", flush=True)
        file = Path(__file__).parent / f"measured/{scene.name}.jsonl"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(json.dumps(record) + "\n" for record in records))


if __name__ == "__main__":
    main()
