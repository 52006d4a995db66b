#!/usr/bin/env python3
"""Hit rates of skilldeck's two searches. See docs/measurements.md.

  hit_rates.py BINARY introspect [FLAG...]
  hit_rates.py BINARY discover SKILLS_DIR TASKS.json [FLAG...]

Flags such as `--embedder local` go to skilldeck. TASKS.json is a list of {"task", "skills"}, where
no skills means that nothing fits. Set SCRATCH_HOME to keep a downloaded embedder between runs.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# A download needs the machine's proxy and certificates, and nothing else of its environment.
PASSED_ON = ("PATH", "HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE")


def skilldeck(binary: str, home: str, args: list[str], text: str | None = None) -> list[Any]:
    env = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    env |= {"HOME": home, "SKILLDECK_HOME": home}
    done = subprocess.run([binary, "--json", *args], input=text, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def introspect(binary: str, home: str, flags: list[str]) -> None:
    questions = json.loads(Path(__file__).with_name("questions.json").read_text())
    hits = 0
    with tempfile.TemporaryDirectory() as empty:
        for item in questions:
            [found] = skilldeck(binary, home, ["-C", empty, "introspect", "--limit", "3", *flags, item["question"]])
            sections = [f"{Path(passage['file']).name}#{passage['title'].split(' › ')[-1]}" for passage in found["results"]]
            if set(sections) & set(item["answers"]):
                hits += 1
            else:
                print(f"missed: {item['question']} {sections}", file=sys.stderr)
    print(f"top 3: {hits} of {len(questions)}")


def discover(binary: str, home: str, skills: str, tasks_file: str, flags: list[str]) -> None:
    tasks = json.loads(Path(tasks_file).read_text())
    lines = "\n".join(" ".join(task["task"].split()) for task in tasks)
    answers = skilldeck(binary, home, ["-C", skills, "discover", "-", *flags], lines)
    ranked = [(set(task["skills"]), [found["name"] for found in answer["candidates"]]) for task, answer in zip(tasks, answers, strict=True)]
    answerable = [(right, names) for right, names in ranked if right]
    for top in (1, 3):
        hits = sum(bool(right & set(names[:top])) for right, names in answerable)
        print(f"top {top}: {hits / len(answerable):.2f} of {len(answerable)}")
    hopeless = [names for right, names in ranked if not right]
    print(f"nothing returned for {hopeless.count([])} of {len(hopeless)} tasks that nothing fits")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = os.environ.get("SCRATCH_HOME", scratch)
        match sys.argv[1:]:
            case [binary, "introspect", *flags]:
                introspect(binary, home, flags)
            case [binary, "discover", skills, tasks, *flags]:
                discover(binary, home, skills, tasks, flags)
            case _:
                sys.exit(__doc__)


main()
