"""The git repository that a file lies in."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path


def absolute(path: Path | str) -> Path:
    """Without `..`, and with links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def repository_root(path: Path) -> Path | None:
    """The top of the checkout that holds the path, which need not exist."""
    path = absolute(path)
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def git_folders(root: Path) -> tuple[Path, Path]:
    """Where git keeps the repository, which all its worktrees share, and where it keeps this checkout's own state."""
    own = root / ".git"
    if own.is_file():
        own = root / own.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    link = own / "commondir"
    return absolute(own / link.read_text(encoding="utf-8").strip() if link.is_file() else own), absolute(own)


def git(*arguments: str, folder: Path = Path()) -> bytes | None:
    """What git prints, or None if it fails or is not installed."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "-C", str(folder), *arguments], capture_output=True)
    return done.stdout if done.returncode == 0 else None


def git_has_content(file: Path) -> bool:
    """Whether the file, exactly as it is now, was ever committed, staged or stashed."""
    name = git("hash-object", "--", file.name, folder=file.parent)
    return name is not None and git("cat-file", "-e", name.decode().strip(), folder=file.parent) is not None


def counterpart(path: Path, root: Path) -> Path | None:
    """For a path in another clone or worktree of the repository at `root`, the same path there."""
    other = repository_root(path)
    if other is None or not root.exists() or other.samefile(root) or not _first_commits(other) & _first_commits(root):
        return None
    return root / absolute(path).relative_to(other)


@cache
def _first_commits(root: Path) -> set[bytes]:
    return set((git("rev-list", "--max-parents=0", "--all", folder=root) or b"").split())
