#!/usr/bin/env python3
"""Builds a release for this machine: a wheel and a plain archive, both in dist/.

Needs maturin. Any arguments go to `maturin build`, such as `--compatibility manylinux_2_28`.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
BINARY = "skilldeck.exe" if sys.platform == "win32" else "skilldeck"
COPIED = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"]
# What `skilldeck completions` prints, and the name under which each shell looks for it.
GENERATED = {
    "bash": "completions/skilldeck.bash",
    "zsh": "completions/_skilldeck",
    "fish": "completions/skilldeck.fish",
    "elvish": "completions/skilldeck.elv",
    "powershell": "completions/_skilldeck.ps1",
    "man": "man/skilldeck.1",
}


def build_wheel(scratch: Path, arguments: list[str]) -> Path:
    out = scratch / "wheel"
    subprocess.run(["maturin", "build", "--release", "--out", str(out), *arguments], cwd=ROOT, check=True)
    [wheel] = out.glob("*.whl")
    return Path(shutil.copy(wheel, DIST))


def host_target() -> str:
    return subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()


def build_archive(scratch: Path, wheel: Path) -> Path:
    """Takes the binary from the wheel, so that both hold the same one."""
    folder = scratch / f"skilldeck-{host_target()}"
    folder.mkdir()
    binary = folder / BINARY
    with zipfile.ZipFile(wheel) as contents:
        [member] = [name for name in contents.namelist() if name.endswith(f"/scripts/{BINARY}")]
        binary.write_bytes(contents.read(member))
    binary.chmod(0o755)

    for name in COPIED:
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "docs", folder / "docs")
    for kind, name in GENERATED.items():
        file = folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(subprocess.check_output([binary, "completions", kind]))

    archive_format = "zip" if sys.platform == "win32" else "gztar"
    return Path(shutil.make_archive(str(DIST / folder.name), archive_format, scratch, folder.name))


def main() -> None:
    DIST.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch), sys.argv[1:])
        archive = build_archive(Path(scratch), wheel)
    print(wheel)
    print(archive)


if __name__ == "__main__":
    main()
