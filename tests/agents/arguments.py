#!/usr/bin/env python3
"""Types requests after a skill's name in the real Claude Code, and records what it makes of each body.

usage: unshare -n tests/agents/arguments.py BIN_FOLDER

It runs as measure.py does. The pairs go to arguments.jsonl, and a test in src/analysis/skill/directives/arguments.rs holds skilldeck to them.
No request has a `!` or a `${CLAUDE_…}`: Claude Code alters the one and fills in the other, and skilldeck leaves a user's text alone.
"""

import json
import random
import re
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

sys.dont_write_bytecode = True
import real_agents  # noqa: E402
from measure import bring_up_loopback  # noqa: E402

# One session takes this many skills. Each request repeats the earlier ones, so a longer session is slower.
BATCH = 40
RANDOM_CASES = 60
WORDS = "$0|$1|$2|$3 <$ARGUMENTS>"
NAMES = 'arguments: [a, ab, x-y, "2", é]\n'
PUNCTUATION = string.punctuation.replace("`", "")

REQUESTS = [
    "", "  a   b  ", "a\nb\tc\rd", "a\u3000b c\u00a0d", "\"a b\" 'c d' e\\ f", 'a "" b', 'a"b c"d e', "it's a dog", "it's a dog's life",
    '"a b', "a 'b c", 'a"b c', "'it's' a", '5" x 3" nails', "“a b” c", '"a\\"b" c', '"a\\" b', '"a\\\\" b', "'a\\' b", "C:\\dir\\f b",
    "\\\\host\\x y", "a\\", "a\\\nb c", "a\\;b \\* \\_ \\é", "a;b | c && d", "#1 a #b", "$HOME ${X} $(x y)", "*.rs ~/x {a,b}", "`x y` b",
    "$1 $ARGUMENTS \\$1", "https://x.example/z?a=1&b=2 c",
]  # fmt: skip

BODIES = [
    "No placeholder.\n", "$9", "$ARGUMENTS[9]", "\\$1", "US$1", "$ARGUMENTS[0] $ARGUMENTS[01] $ARGUMENTS[99999999999999999999999]",
    "$ARGUMENTS[x] $ARGUMENTS[] $ARGUMENTS[-1] $ARGUMENTS[ 0] $ARGUMENTS[0", "$ARGUMENTS_FILE $ARGUMENTSX ${ARGUMENTS} $arguments",
    "$10 $00 $01 $5K $1é $1,20 $1,200 $1,2000 $1,200x $0.01 $1.5x $1.a $1 million $0$1 $1[0]", "A$1 US$1 EUR$1 us$1 aUS$1 1US$1 éUS$1 US$ARGUMENTS",
    "\\$9 \\$1,200 \\$5K \\$ARGUMENTS[0] \\$ARGUMENTSX \\$other \\$", "\\$1 \\\\$1 \\\\\\$1 \\\\\\\\$1 \\\\$ARGUMENTS \\\\\\$ARGUMENTS",
    "```\nawk '{print $1}'\n``` `$1.5`", " ".join(mark + "US$1" for mark in PUNCTUATION), " ".join(f"$1{mark}5" for mark in PUNCTUATION),
]  # fmt: skip

AWK_LINES = [
    "awk '{print $1}' $0", "gawk  '{ print $1 , $2 }'", "/bin/mawk '{print$1$2}'", "hawk '{print $1}'", "awk '{print $10, $1}'", "awk '{print $1,}'",
    "awk '{print $1;}'", "awk '{print $NF, $1}'", "awk 'NR>1 {print $1}'", "awk '{s+=$1}'", 'awk "{print $1}"', "awk '{print \\$1, $2}'",
    "awk -F: '{print $1}'", "awk -F ' ' '{print $1}'", "awk -F\"|\" '{print $1}'", "awk -F$2 '{print $1}'", "awk -v a=1 '{print $1}'",
]  # fmt: skip


@dataclass
class Case:
    body: str
    request: str
    frontmatter: str = ""


def cases() -> Iterator[Case]:
    yield from (Case(WORDS, request) for request in REQUESTS)
    yield from (Case(body, "a b c") for body in BODIES)
    yield from (Case(line, "a b c") for line in AWK_LINES)
    yield Case("$a $ab $abc $x-y $x-yz $a-b $2 $é $a[0] $aé ${a} \\$a \\$abc \\$a[0] \\\\$a US$a $a.5", "p q r s t", NAMES)
    yield Case("$ab.", "p", NAMES)
    yield Case("$a.", "", NAMES)
    yield Case("$a $1", "$1 $a", NAMES)
    for names in ["a b", "a, b", "1 a b", "[a, a-b]", "[a, a, b]", '[a, 5, "", b]', '[true, " a", b]', "[{name: a}, b]", "[ARGUMENTS, a]"]:
        yield Case("$a $b $a, $a-b $ARGUMENTS", "p q r", f"arguments: {names}\n")

    rng = random.Random(1)
    body_pieces = ["$", "$", "$1", "$0", "$a", "$ab", "$ARGUMENTS", "[1]", "\\", " ", "1", ",", ".", "200", "US", "-", "_", "x"]
    request_pieces = ["p", "q", "r", " ", " ", " ", "'", '"', "\\", "$", ";", "é"]
    for _ in range(RANDOM_CASES):
        request = "".join(rng.choices(request_pieces, k=12))
        yield Case(WORDS, request)
        yield Case("T " + "".join(rng.choices(body_pieces, k=24)), "p q r", NAMES)


def measure(programs: Path, root: Path, batch: list[Case]) -> list[str]:
    """What Claude Code sends for each case."""
    (root / "home").mkdir()
    messages = ""
    for number, case in enumerate(batch):
        file = root / f"project/.claude/skills/s{number}/SKILL.md"
        file.parent.mkdir(parents=True)
        file.write_text(f"---\ndescription: A case.\n{case.frontmatter}---\n{case.body}")
        message = {"role": "user", "content": f"/s{number} {case.request}"}
        messages += json.dumps({"type": "user", "message": message}) + "\n"

    server = real_agents.Server()
    _, env = real_agents.command("claude-code", server.url, root / "home", "")
    env |= {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(root / "home")}
    flags = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    subprocess.run([programs / "claude", *flags], cwd=root / "project", env=env, input=messages.encode(), capture_output=True, timeout=300)
    server.shutdown()

    sent: dict[int, str] = {}
    for text in real_agents.texts([json.loads(body) for body in server.bodies]):
        if opening := re.match(r"Base directory for this skill: .*/s(\d+)\n\n", text):
            sent.setdefault(int(opening[1]), text[opening.end() :])
    return [sent[number] for number in range(len(batch))]


def main() -> None:
    bring_up_loopback()
    programs = Path(sys.argv[1]).absolute()
    all_cases = list(cases())
    lines = []
    for start in range(0, len(all_cases), BATCH):
        batch = all_cases[start : start + BATCH]
        with tempfile.TemporaryDirectory() as root:
            for case, sent in zip(batch, measure(programs, Path(root), batch)):
                lines.append(json.dumps(asdict(case) | {"sent": sent}) + "\n")
    Path(__file__).with_name("arguments.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
