"""Labels and paid replies have a second copy inside .git, which no checkout, `git clean` or `dvc exp apply` touches."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal

from judgelab.disk import append_safely, read_bytes, write_bytes
from judgelab.progress import say
from judgelab.repository import absolute, git_folders, git_has_content, repository_root
from judgelab.wording import counted

Kind = Literal["labels", "plans", "cache"]


def backup_path(kind: Kind, path: Path) -> Path | None:
    """None outside a repository."""
    if (root := repository_root(path)) is None:
        return None
    shared, own = git_folders(root)
    # Worktrees share labels. Replies they do not: an application of one `version` may read other data in each.
    checkout = own.relative_to(shared) if kind == "cache" else Path()
    return shared / "judgelab" / checkout / kind / absolute(path).relative_to(root)


def protect_all_labels(folder: Path) -> None:
    """Every file of labels in the folder, at any depth, that has a backup."""
    for path, _ in _backed_up("labels", folder):
        protect_labels(path)


def protect_labels(path: Path) -> None:
    """Put back any labels that the file has lost, and bring its backup up to date."""
    backup = backup_path("labels", path)
    if backup is None or read_bytes(path) == read_bytes(backup):
        return
    from filelock import FileLock

    with suppress(OSError), FileLock(backup.with_name(f".{backup.name}.lock")):  # .git may be read-only
        if not read_bytes(path).startswith(read_bytes(backup)):
            _restore(path, backup)
        if b'"record_hash"' in (content := read_bytes(path)):
            write_bytes(backup, content)


def back_up_plan(path: Path) -> None:
    """The sampling plan gives labels their weights, so it comes back when they do."""
    if path.is_file() and (backup := backup_path("plans", path)):
        with suppress(OSError):
            write_bytes(backup, path.read_bytes())


def _restore(path: Path, backup: Path) -> None:
    present = set(map(_identity, read_bytes(path).splitlines()))
    lost = [line for line in backup.read_bytes().splitlines() if _identity(line) not in {None} | present]
    if not lost:
        return
    append_safely(path, b"".join(line + b"\n" for line in lost))
    say(
        f"Restored {counted(len(lost), 'label')} that {path} had lost, as after a checkout or `dvc exp apply`. "
        f"To delete labels for good, also delete {backup}."
    )
    for plan, kept in _backed_up("plans", path.parent):
        if read_bytes(plan) != kept.read_bytes() and (not plan.exists() or git_has_content(plan)):
            write_bytes(plan, kept.read_bytes())
            say(f"Restored {plan}, the plan that they were sampled by.")


def _identity(line: bytes) -> tuple[str, ...] | None:
    """Without the value and the annotator, so that a line which was corrected by hand does not count as lost."""
    try:
        label = json.loads(line)
        return str(label["record_hash"]), str(label["metric"]), str(label.get("time"))
    except (ValueError, KeyError, TypeError):
        return None


def _backed_up(kind: Kind, folder: Path) -> list[tuple[Path, Path]]:
    """Each file with its backup."""
    if (backups := backup_path(kind, folder)) is None:
        return []
    return [(folder / file.relative_to(backups), file) for file in backups.rglob("[!.]*") if file.is_file()]
