#!/usr/bin/env python3
"""Makes the pictures in docs/images, from the real program in a terminal emulator.

    screenshots.py PROGRAM ANTHROPIC_SKILLS [--theme light] [--out FOLDER]

ANTHROPIC_SKILLS is a clone of github.com/anthropics/skills, at the commit that the README names. It
needs Linux, the DejaVu fonts, and the packages of requirements.txt. No real model is called.
"""

import argparse
import fcntl
import os
import pty
import select
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parent.parent
COLUMNS = 120
CELL_WIDTH = 10
CELL_HEIGHT = 19
MARGIN = 10
FONT_SIZE = 16
ENTER = "\r"
DOWN = "\x1b[B"
# For any cell that the theme leaves in the terminal's own colours.
DEFAULT_COLOURS = {"dark": ("#d8dee9", "#16161c"), "light": ("#1f2328", "#ffffff")}


@dataclass
class Step:
    """Keys to press, and a text that then comes on the screen."""

    keys: str
    shows: str


@dataclass
class Scene:
    name: str
    rows: int
    prepare: Callable[["Stage"], None]
    steps: list[Step]


class Stage:
    """A project in a scratch home. The program gets nothing of the user's."""

    def __init__(self, program: Path, repository: Path, home: Path, theme: str) -> None:
        self.program = program
        self.repository = repository
        self.home = home
        self.project = home / "skills"
        self.project.mkdir()
        tools = home / "bin"
        tools.mkdir()
        (tools / "git").symlink_to(shutil.which("git") or "git")
        (home / "config.toml").write_text(f'theme = "{theme}"\n')
        self.env = {
            "HOME": str(home),
            "SKILLDECK_HOME": str(home),
            "PATH": str(tools),
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
        }

    def run(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self.project, env=self.env, check=True, capture_output=True)

    def skilldeck(self, *arguments: str) -> None:
        self.run(self.program, *arguments)


def real_repository(stage: Stage) -> None:
    stage.run("git", "clone", "--quiet", stage.repository, stage.project)


def example_project(stage: Stage) -> None:
    stage.skilldeck("init")


def tested_example(stage: Stage) -> None:
    example_project(stage)
    stage.skilldeck("test", "--replay")


def finished_build(stage: Stage) -> None:
    example_project(stage)
    stage.run(sys.executable, ROOT / "tests/factory_demo.py", stage.program)


def agents_logs(stage: Stage) -> None:
    """The logs that the real agents wrote for the tests, and the skills that they name."""
    shutil.copytree(ROOT / "tests/agents/logs/claude-code", stage.home / ".claude/projects")
    shutil.copytree(ROOT / "tests/agents/logs/codex", stage.home / ".codex/sessions")
    stage.skilldeck("new", "notes", "-d", "Drafts release notes from the changes in a version. Use when asked for release notes.")
    stage.skilldeck("new", "tables", "-d", "Tidies markdown tables. Use when a table is misaligned.")
    stage.skilldeck("new", "idle", "-d", "Waters the office plants. Use when a plant is dry.")
    stage.skilldeck("usage", "--yes")


SCENES = [
    Scene("overview", 20, real_repository, [Step("", "warns on"), Step(DOWN, "REFERENCE.md")]),
    Scene("workbench", 30, tested_example, [Step("", "Deal with first"), Step(ENTER, "Claude Code dropped")]),
    Scene("discover", 22, example_project, [Step("", "warns on"), Step("3describe my change for git" + ENTER, "files read")]),
    Scene("plan", 22, example_project, [Step("", "Deal with first"), Step("4o", "release.plan.yaml"), Step(ENTER, "Lanes")]),
    Scene("factory", 30, finished_build, [Step("", "Skills"), Step("5o", "type to narrow"), Step(ENTER, "Ledger")]),
    Scene("usage", 24, agents_logs, [Step("", "Overview"), Step("6", "offered")]),
]


class Terminal:
    def __init__(self, stage: Stage, rows: int) -> None:
        self.screen = pyte.Screen(COLUMNS, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, COLUMNS, 0, 0))
        self.process = subprocess.Popen([stage.program], cwd=stage.project, env=stage.env, stdin=slave, stdout=slave, stderr=slave, start_new_session=True)
        os.close(slave)

    def read_until_quiet(self) -> None:
        while select.select([self.master], [], [], 0.7)[0]:
            self.stream.feed(os.read(self.master, 1 << 16))

    def take(self, step: Step) -> None:
        os.write(self.master, step.keys.encode())
        deadline = time.monotonic() + 60
        while True:
            self.read_until_quiet()
            text = "\n".join(self.screen.display)
            if step.shows in text:
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"{step.shows!r} never came:\n{text}")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()
        os.close(self.master)


def colour(name: str, default: str) -> str:
    """The themes give every colour in hex, and pyte leaves out the #."""
    return default if name == "default" else f"#{name}"


def draw(screen: pyte.Screen, theme: str) -> Image.Image:
    text, background = DEFAULT_COLOURS[theme]
    plain = ImageFont.truetype("DejaVuSansMono.ttf", FONT_SIZE)
    bold = ImageFont.truetype("DejaVuSansMono-Bold.ttf", FONT_SIZE)
    size = (screen.columns * CELL_WIDTH + 2 * MARGIN, screen.lines * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, colour(screen.buffer[1][0].bg, background))
    canvas = ImageDraw.Draw(image)
    for row in range(screen.lines):
        for column in range(screen.columns):
            cell = screen.buffer[row][column]
            ink = colour(cell.fg, text)
            paper = colour(cell.bg, background)
            if cell.reverse:
                ink, paper = paper, ink
            left = MARGIN + column * CELL_WIDTH
            top = MARGIN + row * CELL_HEIGHT
            canvas.rectangle((left, top, left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1), fill=paper)
            canvas.text((left, top), cell.data, font=bold if cell.bold else plain, fill=ink)
    # With a palette the file is a third of the size, and the docs are embedded in the binary.
    return image.quantize(128, Image.Quantize.FASTOCTREE)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--theme", choices=DEFAULT_COLOURS, default="dark")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/images")
    arguments = parser.parse_args()
    for scene in SCENES:
        with tempfile.TemporaryDirectory() as home:
            stage = Stage(arguments.program.resolve(), arguments.repository.resolve(), Path(home).resolve(), arguments.theme)
            scene.prepare(stage)
            terminal = Terminal(stage, scene.rows)
            try:
                for step in scene.steps:
                    terminal.take(step)
            finally:
                terminal.close()
        file = arguments.out / f"{scene.name}.png"
        draw(terminal.screen, arguments.theme).save(file, optimize=True)
        print(file)


if __name__ == "__main__":
    main()
