"""Starts a real agent against a loopback server, and reads the list of skills in its first request."""

import json
import re
import subprocess
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAMS = {"claude-code": "claude", "codex": "codex", "opencode": "opencode", "gemini": "gemini"}
CLAUDE_BUILT_INS = """dataviz update-config keybindings-help code-review simplify fewer-permission-prompts loop claude-api
workflow-authoring run plugin-authoring init security-review""".split()


@dataclass
class Entry:
    """One skill as the model was told of it. Claude Code gives no path."""

    name: str
    description: str
    path: str | None = None


class Server(ThreadingHTTPServer):
    """Keeps the body of each request, and refuses it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies: list[bytes] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        refusal = b'{"error": {"type": "invalid_request_error", "code": 400, "message": "only measuring"}}'
        self.send_response(400)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(refusal)))
        self.end_headers()
        self.wfile.write(refusal)

    def log_message(self, format: str, *args: object) -> None:
        pass


def command(agent: str, url: str, home: Path, prompt: str) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables that point an agent at the server."""
    if agent == "claude-code":
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["-p", prompt], env
    if agent == "codex":
        provider = f'model_providers.m={{name="m",base_url="{url}/v1",env_key="MOCK_KEY",wire_api="responses"}}'
        args = ["exec", "--ephemeral", "--skip-git-repo-check", "-c", "model_provider=m", "-c", provider, prompt]
        return args, {"MOCK_KEY": "made-up"}
    if agent == "opencode":
        mock = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1", "apiKey": "made-up"}, "models": {"m": {}}}
        config = json.dumps({"provider": {"mock": mock}, "model": "mock/m"})
        return ["run", "--title", "t", prompt], {"OPENCODE_CONFIG_CONTENT": config, "OPENCODE_DISABLE_MODELS_FETCH": "1"}
    file = home / ".gemini/settings.json"
    file.parent.mkdir(exist_ok=True)
    settings = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(settings | {"security": {"auth": {"selectedType": "gemini-api-key"}}}))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "made-up", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return ["-m", "gemini-2.5-pro", "-p", prompt], env


def texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)


def ask(agent: str, programs: Path, folder: Path, variables: dict[str, str], prompt: str = "hi", flags: Sequence[str] = ()) -> list[str]:
    """Every text that the agent sends, when started in `folder/project` with `folder/home` as its home."""
    server = Server()
    args, env = command(agent, server.url, Path(variables.get("GEMINI_CLI_HOME", folder / "home")), prompt)
    env |= {"PATH": f"{programs}:/usr/bin:/bin", "HOME": str(folder / "home"), **variables}
    done = subprocess.run(
        [programs / PROGRAMS[agent], *flags, *args], cwd=folder / "project", env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=300
    )
    server.shutdown()
    if not server.bodies:
        raise RuntimeError(f"{agent} sent no request: {done.stdout[-500:]!r} {done.stderr[-500:]!r}")
    return list(texts(json.loads(max(server.bodies, key=len))))


def listing(agent: str, sent: list[str]) -> list[Entry]:
    if agent == "claude-code":
        return claude_listing(sent)
    if agent == "codex":
        return codex_listing(sent)
    pattern = r"<skill>\n *<name>(.*?)</name>\n *<description>(.*?)</description>\n *<location>(.*?)</location>"
    return [Entry(*found) for text in sent for found in re.findall(pattern, text, re.DOTALL)]


def is_built_in(entry: Entry) -> bool:
    if entry.path is None:
        return entry.name in CLAUDE_BUILT_INS and not entry.description.startswith("Lies in")
    return any(mark in entry.path for mark in ("built-in", "/builtin/", "/.system/"))


def claude_listing(sent: list[str]) -> list[Entry]:
    heading = "skills are available for use with the Skill tool:\n"
    text = next((text for text in sent if heading in text), heading).split(heading)[1]
    text = re.split(r"\n</system-reminder>|\n\n(?=Today|<|# )", text)[0]
    entries = []
    for item in text.split("\n- ")[1:]:
        name, _, description = item.partition(": ")
        entries.append(Entry(name, description))
    return entries


def codex_listing(sent: list[str]) -> list[Entry]:
    text = next((text for text in sent if text.startswith("<skills_instructions>")), "")
    roots = dict(re.findall(r"^- `(r\d+)` = `(.*)`$", text, re.MULTILINE))
    entries = []
    for name, description, path in re.findall(r"^- (.*?): (?:(.*) )?\(file: (.*)\)$", text, re.MULTILINE):
        alias, _, rest = path.partition("/")
        entries.append(Entry(name, description, f"{roots[alias]}/{rest}" if alias in roots else path))
    return entries
