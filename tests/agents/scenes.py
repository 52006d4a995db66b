"""The projects and home folders that are laid before the agents."""

import json
import random
from dataclasses import dataclass, field

from forms import all_forms

FOLDERS = {"claude-code": ".claude", "codex": ".agents", "opencode": ".opencode", "gemini": ".gemini"}
CODEX_DESCRIBES = "[features]\nomit_skill_descriptions = false\n"


@dataclass
class Link:
    target: str


Files = dict[str, str | bytes | Link]


@dataclass
class Scene:
    """Paths start with `project/` or `home/`. SKILLS is the agent's own folder, and ROOT the folder above the two."""

    name: str
    files: Files
    agents: list[str] = field(default_factory=lambda: list(FOLDERS))
    variables: dict[str, str] = field(default_factory=dict)
    # The project's plugins that are installed for the real agent. `listing` judges them as if they were.
    plugins: list[str] = field(default_factory=list)


def skill(name: str, description: str = "Does a thing.", more: str = "") -> str:
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nDo it.\n"


def skills(*folders: str) -> Files:
    """A skill in each folder, named after it. Its description tells it from its namesakes."""
    return {f"{folder}/SKILL.md": skill(folder.split("/")[-1], f"Lies in {folder.lower()}.") for folder in folders}


def reading() -> list[Scene]:
    files: Files = {f"project/SKILLS/{name}/SKILL.md": content for name, content in all_forms().items()}
    roomy = CODEX_DESCRIBES + "[skills]\nmax_context_tokens = 10000\n"
    return [Scene("reading", files | {"home/.codex/config.toml": roomy})]


def places() -> list[Scene]:
    homes = [".claude", ".agents", ".codex", ".opencode", ".config/opencode", ".gemini", ".cursor"]
    folders = [f"{side}/{home}/skills" for side in ("project", "home") for home in homes]
    folders += ["project/.opencode/skill", "home/.config/opencode/skill", "project/app/.claude/skills", "project/app/.agents/skills"]
    files = skills(*(f"{folder}/in-{number}" for number, folder in enumerate(folders)))
    for first in range(14):
        for second in range(first):
            files |= skills(f"{folders[first]}/pair-{second}-{first}", f"{folders[second]}/pair-{second}-{first}")

    moved = skills(*(f"{folder}/skills/from-{number}" for number, folder in enumerate(MOVED + [f"home/{home}" for home in homes])))
    variables = {
        "CLAUDE_CONFIG_DIR": "ROOT/home/c",
        "CODEX_HOME": "ROOT/home/x",
        "XDG_CONFIG_HOME": "ROOT/home/xdg",
        "OPENCODE_CONFIG_DIR": "ROOT/home/o",
        "GEMINI_CLI_HOME": "ROOT/home/g",
    }
    return [Scene("places", files), Scene("moved-homes", moved, variables=variables)]


MOVED = ["home/c", "home/x", "home/xdg/opencode", "home/o", "home/g/.gemini", "home/g/.agents"]


def layout() -> list[Scene]:
    own = "project/SKILLS"
    files = skills(*(f"{own}/{'d/' * depth}depth-{depth}" for depth in range(9)))
    files |= skills(f"{own}/outer", f"{own}/outer/inner", f"{own}/outer/node_modules/vendored", f"{own}/node_modules")
    files |= skills(f"{own}/.hidden", f"{own}/.hide/below-hidden", f"{own}/_draft", f"{own}/Two Words", f"{own}/a.b", f"{own}/ns:sub")
    files |= skills("project/src/linked-file", "project/src/linked-folder", "project/src/group/in-linked-group", f"{own}/linked-twice")
    files |= skills(f"{own}/simplify", f"{own}/skill-creator", f"{own}/customize-opencode", f"{own}/help", f"{own}/ignored")
    files |= {
        f"{own}/SKILL.md": skill("at-the-top"),
        f"{own}/loose.md": skill("loose"),
        f"{own}/lower-case/skill.md": skill("lower-case"),
        f"{own}/upper-case/SKILL.MD": skill("upper-case"),
        f"{own}/linked-file/SKILL.md": Link("../../../src/linked-file/SKILL.md"),
        f"{own}/linked-folder": Link("../../src/linked-folder"),
        f"{own}/linked-group": Link("../../src/group"),
        f"{own}/other-link": Link("linked-twice"),
        f"{own}/dead-link": Link("nowhere"),
        f"{own}/twin-a/SKILL.md": skill("twin", "The first."),
        f"{own}/twin-b/SKILL.md": skill("twin", "The second."),
        f"{own}/claims-outer/SKILL.md": skill("outer", "Claims the name of another folder."),
        f"{own}/manual-twin/SKILL.md": skill("manual-twin", "Manual here.", "disable-model-invocation: true\n"),
        "home/SKILLS/manual-twin/SKILL.md": skill("manual-twin"),
        f"{own}/twin-manual/SKILL.md": skill("twin-manual"),
        "home/SKILLS/twin-manual/SKILL.md": skill("twin-manual", "Manual there.", "disable-model-invocation: true\n"),
        f"{own}/twin-paths/SKILL.md": skill("twin-paths"),
        "home/SKILLS/twin-paths/SKILL.md": skill("twin-paths", "Conditional there.", "paths: a.txt\n"),
        f"{own}/broken-twin/SKILL.md": "No frontmatter.\n",
        "home/SKILLS/broken-twin/SKILL.md": skill("broken-twin"),
        f"{own}/kit/.claude-plugin/plugin.json": '{"name": "toolkit"}',
        f"{own}/kit/skills/in-kit/SKILL.md": skill("in-kit"),
        "project/.gitignore": "ignored\n",
        "project/.claude/commands/ship.md": "---\ndescription: Ships it.\n---\nShip.\n",
        "project/.claude/commands/bare.md": "Has no frontmatter.\n",
        "project/.claude/commands/git/push.md": skill("renamed", "Pushes."),
        "project/.claude/commands/outer.md": "---\ndescription: Has a skill's name.\n---\nGo.\n",
        "project/.claude/commands/folder/SKILL.md": skill("folder"),
        "home/.claude/commands/mine.md": "---\ndescription: My own.\n---\nGo.\n",
        "home/.claude/commands/ship.md": "---\ndescription: Ships it my way.\n---\nGo.\n",
    }
    policies = {
        "implicit-off": "policy:\n  allow_implicit_invocation: false\n",
        "implicit-on": "policy:\n  allow_implicit_invocation: true\n",
        "implicit-quoted": 'policy:\n  allow_implicit_invocation: "false"\n',
        "implicit-no": "policy:\n  allow_implicit_invocation: no\n",
        "implicit-at-top": "allow_implicit_invocation: false\n",
        "implicit-bad-yaml": "policy:\n  allow_implicit_invocation: false\na: b: c\n",
        "implicit-bad-shape": "interface: Deploy\npolicy:\n  allow_implicit_invocation: false\n",
        "for-unknown": "policy:\n  products: [toaster]\n",
        "for-chatgpt": "policy:\n  products: [chatgpt]\n",
        "for-codex": "policy:\n  products: [codex]\n",
    }
    for name, policy in policies.items():
        files |= skills(f"{own}/{name}") | {f"{own}/{name}/agents/openai.yaml": policy}
    return [Scene("layout", files)]


def settings() -> list[Scene]:
    names = ["off", "off-here", "off-local", "back-on", "name-only", "user-only", "denied", "wild-one", "kept", "Mixed"]
    files = skills(*(f"project/SKILLS/{name}" for name in names))
    personal = {"off": "off", "back-on": "off", "name-only": "name-only", "user-only": "user-invocable-only", "loop": "off"}
    files |= {
        "home/.claude/settings.json": json.dumps({"skillOverrides": personal, "permissions": {"deny": ["Skill(denied)"]}}),
        "project/.claude/settings.json": json.dumps({"skillOverrides": {"off-here": "off", "back-on": "on", "mixed": "off"}}),
        "project/.claude/settings.local.json": json.dumps({"skillOverrides": {"off-local": "off"}}),
        "home/.codex/config.toml": (
            '[[skills.config]]\npath = "ROOT/project/.agents/skills/off/SKILL.md"\nenabled = false\n'
            '[[skills.config]]\npath = "ROOT/project/.agents/skills/off-local"\nenabled = false\n'
            '[[skills.config]]\nname = "denied"\nenabled = false\n'
            '[[skills.config]]\nname = "back-on"\nenabled = false\n'
            '[[skills.config]]\nname = "back-on"\nenabled = true\n'
            "[skills.bundled]\nenabled = false\n"
        ),
        "project/.codex/config.toml": '[[skills.config]]\nname = "off-here"\nenabled = false\n',
        "home/.config/opencode/opencode.json": json.dumps({"permission": {"skill": {"off": "deny", "back-on": "deny", "wild-*": "deny"}}}),
        "project/opencode.jsonc": (
            '{\n  // Mine.\n  "permission": {"skill": {"off-here": "deny", "back-on": "allow", "denied": "ask"}},\n'
            '  "skills": {"paths": ["extra"]},\n}\n'
        ),
        "home/.gemini/settings.json": json.dumps({"skills": {"disabled": ["off", "mixed"]}}),
        "project/.gemini/settings.json": json.dumps({"skills": {"disabled": ["off-here"]}}),
    }
    files |= skills("project/extra/added-by-setting")
    return [Scene("settings", files)]


def manifest(folder: str, **keys: object) -> Files:
    return {f"{folder}/.claude-plugin/plugin.json": json.dumps(keys)}


def plugins() -> list[Scene]:
    files = manifest("project/bakery", name="bakery") | manifest("project/auto", name="garage")
    files |= skills("project/bakery/skills/setup", "project/auto/skills/setup", "project/.claude/skills/setup")
    files |= skills("project/bakery/skills/group/deep", "project/bakery/elsewhere/unlisted")
    files |= manifest("project/custom", name="custom", skills=["./more", "./one/single"])
    files |= skills("project/custom/skills/usual", "project/custom/more/extra", "project/custom/one/single", "project/custom/one/left-out")
    files |= manifest("project/alone", name="solo") | skills("project/alone")
    files |= {
        "project/bakery/skills/folder-name/SKILL.md": skill("written-name"),
        "project/bakery/skills/prefixed/SKILL.md": skill("bakery:prefixed"),
        "project/bakery/skills/spaced/SKILL.md": skill("Two Words"),
        "project/bakery/skills/bare/SKILL.md": "# No frontmatter\n",
        "project/bakery/skills/undescribed/SKILL.md": "---\nname: undescribed\n---\nDo it.\n",
        "project/bakery/skills/bad-yaml/SKILL.md": skill("bad-yaml", more="Some words\n"),
        "project/bakery/skills/only-when/SKILL.md": "---\nwhen_to_use: At dawn.\n---\nDo it.\n",
        "project/bakery/skills/manual/SKILL.md": skill("manual", more="disable-model-invocation: true\n"),
        "project/bakery/skills/with-paths/SKILL.md": skill("with-paths", more="paths: a.txt\n"),
        "project/bakery/skills/overridden/SKILL.md": skill("overridden"),
        "project/bakery/commands/bake.md": "---\ndescription: Bakes.\n---\nBake.\n",
        "project/.claude/settings.json": json.dumps({"skillOverrides": {"bakery:overridden": "off"}}),
    }
    in_project = Scene("plugins", files, ["claude-code"], plugins=["bakery", "auto", "custom", "alone"])

    cache = "home/.claude/plugins/cache/shop"
    files = {}
    installed = {}
    for name in ("enabled", "disabled"):
        files |= manifest(f"{cache}/{name}/1.0.0", name=name, version="1.0.0") | skills(f"{cache}/{name}/1.0.0/skills/setup")
        installed[f"{name}@shop"] = [{"scope": "user", "installPath": f"ROOT/{cache}/{name}/1.0.0", "version": "1.0.0"}]
    shop = "home/.claude/plugins/marketplaces/shop"
    entries = [{"name": name, "source": f"./{name}"} for name in ("enabled", "disabled")]
    known = {"shop": {"source": {"source": "github", "repo": "example/shop"}, "installLocation": f"ROOT/{shop}", "lastUpdated": "2026-12-01"}}
    files |= {
        "home/.claude/plugins/installed_plugins.json": json.dumps({"version": 2, "plugins": installed}),
        "home/.claude/plugins/known_marketplaces.json": json.dumps(known),
        f"{shop}/.claude-plugin/marketplace.json": json.dumps({"name": "shop", "owner": {"name": "Shop"}, "plugins": entries}),
        "home/.claude/settings.json": json.dumps({"enabledPlugins": {"enabled@shop": True, "disabled@shop": False}}),
        "home/.codex/config.toml": '[plugins."enabled@shop"]\nenabled = true\n[plugins."disabled@shop"]\nenabled = false\n',
        "home/.gemini/extensions/kit/gemini-extension.json": json.dumps({"name": "kit", "version": "1.0.0"}),
    }
    for name in ("enabled", "disabled"):
        folder = f"home/.codex/plugins/cache/shop/{name}/1.0.0"
        files |= {f"{folder}/.codex-plugin/plugin.json": json.dumps({"name": name})} | skills(f"{folder}/skills/setup")
    files |= skills("home/.gemini/extensions/kit/skills/from-kit", "home/.gemini/extensions/kit/skills/setup", "project/SKILLS/setup")
    return [in_project, Scene("installed-plugins", files, ["claude-code", "codex", "gemini"])]


def crowd(count: int, longest: int, seed: int) -> Files:
    """Skills whose descriptions have random lengths. Every tenth is the user's own."""
    lengths = random.Random(seed)
    files: Files = {}
    for number in range(count):
        side = "home" if number % 10 == 9 else "project"
        description = ("Ten chars. " * 200)[: lengths.randrange(20, longest)].strip()
        files[f"{side}/SKILLS/job-{number}/SKILL.md"] = skill(f"job-{number}", description)
    return files


def budgets() -> list[Scene]:
    def claude(name: str, files: Files, **settings: object) -> Scene:
        return Scene(name, files | {"home/.claude/settings.json": json.dumps(settings)}, ["claude-code"])

    def codex(name: str, files: Files, config: str) -> Scene:
        return Scene(name, files | {"home/.codex/config.toml": config}, ["codex"])

    usage = {f"job-{number}": {"usageCount": 5, "lastUsedAt": 0} for number in (8, 77, 78)}
    return [
        Scene("crowd", crowd(80, 700, 1)),
        claude("crowd-small-model", crowd(40, 300, 2), model="claude-haiku-4-5"),
        claude("crowd-small-share", crowd(40, 700, 3), skillListingBudgetFraction=0.005, skillListingMaxDescChars=500),
        claude("crowd-with-history", crowd(80, 900, 4) | {"home/.claude.json": json.dumps({"skillUsage": usage})}),
        Scene("crowd-set-budget", crowd(20, 300, 5), ["claude-code"], {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "2000"}),
        codex("crowd-described", crowd(80, 700, 6), 'model = "gpt-5.5"\n' + CODEX_DESCRIBES),
        codex("crowd-default-model", crowd(80, 700, 7), CODEX_DESCRIBES),
        codex("crowd-no-room", crowd(60, 40, 8), "[skills]\nmax_context_tokens = 500\n"),
    ]


def all_scenes() -> list[Scene]:
    return reading() + places() + layout() + settings() + plugins() + budgets()
