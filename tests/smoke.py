#!/usr/bin/env python3
"""Takes a binary through the main commands, in a scratch project, on any system.

    tests/smoke.py PROGRAM

It needs only Python and git, so it can try an installed release. The Rust tests go much further,
but most of them need Linux.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

KEPT_VARIABLES = ["PATH", "SystemRoot", "SystemDrive", "ComSpec", "PATHEXT", "TEMP", "TMP"]
CHANGELOG = "shipping/skills/changelog/SKILL.md"
SHELL_SKILL = """
export const frontmatter = { name: "sh", description: "Runs a command.", "allowed-tools": "shell" };
export default (ctx) => ctx.manager.invoke("shell", { command: "echo $((6 * 7)) > answer.txt" });
"""


class Scratch:
    def __init__(self, program, folder):
        self.program = program
        self.home = folder / "home"
        self.project = folder / "my skills"
        self.home.mkdir()
        self.project.mkdir()
        self.env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
        for name in ["HOME", "USERPROFILE", "SKILLDECK_HOME"]:
            self.env[name] = str(self.home)

    def start(self, *command):
        return subprocess.run(command, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=120)

    def git(self, *arguments):
        done = self.start("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments)
        assert done.returncode == 0, done

    def run(self, *arguments, status=0):
        done = self.start(self.program, *arguments, "--json")
        assert done.returncode == status, f"{arguments} exited {done.returncode}: {done.stderr} {done.stdout[-2000:]}"
        assert json.dumps("\\\\?\\").strip('"') not in done.stdout, f"a verbatim path got out: {done}"
        return json.loads(done.stdout)

    def append(self, path, text):
        with open(self.project / path, "a", newline="") as file:
            file.write(text)


def named(rows, name):
    [row] = [row for row in rows if row["name"] == name]
    return row


def mend_a_fault(scratch):
    assert scratch.run("status")["causes"][0]["path"] == CHANGELOG
    assert named(scratch.run("listing", "--agent", "codex")["skills"], "shipping:changelog")["state"] == "dropped"
    scratch.run("check", "--strict", status=1)
    scratch.run("check", "--fix")
    scratch.run("check", "--strict")
    assert named(scratch.run("audit")["skills"], "changelog")["verdict"] == "pass"


def replay_the_cases(scratch):
    assert scratch.run("test", "--replay", "--strict")["totals"]["passed"] == 9
    scratch.git("commit", "-qam", "Mend the changelog skill")
    scratch.append(CHANGELOG, "Be brief.\n")
    totals = scratch.run("test", "--replay", "--strict", "--changed", "HEAD", status=1)["totals"]
    assert totals["stale"] == 1, totals
    assert totals["passed"] == 0, totals


def run_code(scratch):
    steps = scratch.run("compose", "--run", "release.plan.yaml")["steps"]
    assert steps[-1]["result"] == {"version": "1.4.0"}, steps
    scratch.append("sh.skill.js", SHELL_SKILL)
    # The grant counts only on Windows, which has no sandbox.
    result = scratch.run("run", "sh", "--allow-unsandboxed")["result"]
    assert result["exit_code"] == 0, result
    assert (scratch.project / "answer.txt").read_text() == "42\n"


def rename_and_undo(scratch):
    scratch.run("rename", "commit-message", "commit-subject", "--yes")
    assert scratch.run("test", "commit-subject", "--replay", "--strict")["totals"]["passed"] == 3
    scratch.run("undo")
    assert (scratch.project / "shipping/skills/commit-message/SKILL.md").exists()


def respell(scratch):
    """On macOS and Windows, B.md and b.md are one file."""
    folder = "shipping/skills/commit-message/references"
    scratch.append(f"{folder}/a.md", "A")
    scratch.append(f"{folder}/b.md", "B")
    scratch.run("rename", f"{folder}/a.md", "A.md", "--yes")
    ignores_case = (scratch.project / folder / "B.md").exists()
    scratch.run("rename", f"{folder}/A.md", "B.md", "--yes", status=1 if ignores_case else 0)
    assert (scratch.project / folder / "b.md").read_text() == "B"


def share(scratch):
    scratch.run("install", "commit-message", "--agent", "claude-code")
    scratch.append("shipping/skills/commit-message/references/types.md", "One more line.\n")
    scratch.run("update", "--yes")
    assert "One more line." in (scratch.project / ".claude/skills/commit-message/references/types.md").read_text()
    scratch.run("export", "commit-message", "--zip")
    with zipfile.ZipFile(scratch.project / "dist/commit-message.zip") as archive:
        assert "commit-message/references/types.md" in archive.namelist()
    scratch.run("vault", "add", scratch.project.as_uri(), "--skill", "changelog", "--yes")
    scratch.run("vault", "verify")
    scratch.run("vault", "remove", "changelog")


def main():
    program = shutil.which(sys.argv[1]) or shutil.which(sys.argv[1] + ".exe")
    assert program, f"there is no program {sys.argv[1]}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Scratch(os.path.abspath(program), Path(folder))
        scratch.run("init")
        scratch.git("init", "-q")
        scratch.git("add", "-A")
        scratch.git("commit", "-qm", "Add the example project")
        for step in [mend_a_fault, replay_the_cases, run_code, rename_and_undo, respell, share]:
            step(scratch)
            print("ok", step.__name__)


if __name__ == "__main__":
    main()
