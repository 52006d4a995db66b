#!/usr/bin/env python3
"""Copies the logs that write_logs.py made into logs/, for the tests. Every record stays, but the agents' own prose is cut.

usage: tests/agents/keep_logs.py OUT_FOLDER
"""

import json
import re
import shutil
import sqlite3
import sys
from pathlib import Path

KEPT = Path(__file__).parent / "logs"
FOLDERS = {"claude-code": ".claude/projects", "codex": ".codex/sessions", "gemini": ".gemini/tmp", "copilot": ".copilot/session-state"}
OWN = r"(?:notes|tables|idle)"
LONG = 160
PROSE_KEYS = {"tools", "shape", "systemPrompt", "rendered", "addedLines", "toolTelemetry", "params", "state", "accountingSnapshot"}


def cut_text(text):
    if "<available_skills>" in text and "<skill>" in text:
        return "<available_skills>" + "".join(re.findall(rf"<skill>\s*<name>{OWN}<.*?</skill>", text, re.DOTALL)) + "</available_skills>"
    if re.search(rf"^- {OWN}:", text, re.MULTILINE):
        return "\n".join(re.findall(rf"^(?:- {OWN}:.*|- `r\d.*|</?skills_instructions>|### .*)$", text, re.MULTILINE))
    if len(text) <= LONG or re.search(rf"house rules|{OWN}/SKILL.md|ghost/SKILL.md", text):
        return text
    tag = re.match(r"<([\w -]+)>", text)
    return f"<{tag[1]}>…</{tag[1]}>" if tag else "…"


def cut(value):
    if isinstance(value, str):
        return cut_text(value)
    if isinstance(value, list):
        return [cut(item) for item in value]
    if isinstance(value, dict):
        return {key: cut(item) for key, item in value.items() if key not in PROSE_KEYS}
    return value


def keep(agent, root):
    shutil.rmtree(KEPT / agent, ignore_errors=True)

    def write(path, lines):
        file = KEPT / agent / str(path).replace(str(root).replace("/", "-"), "")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(line.replace(str(root), "") + "\n" for line in lines))

    if agent == "opencode":
        db = sqlite3.connect(root / "home/.local/share/opencode/opencode.db")
        tables = r'(CREATE TABLE|INSERT INTO) [`"](session|message|part|session_message)[`"]'
        return write("opencode.sql", [statement for statement in db.iterdump() if re.match(tables, statement)])
    folder = root / "home" / FOLDERS[agent]
    for log in folder.rglob("*.jsonl"):
        records = [cut(json.loads(line)) for line in log.read_text().splitlines()]
        write(log.relative_to(folder), [json.dumps(record, ensure_ascii=False, separators=(",", ":")) for record in records])


if __name__ == "__main__":
    for agent in [*FOLDERS, "opencode"]:
        keep(agent, Path(sys.argv[1]).resolve() / agent)
