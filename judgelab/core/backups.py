"""Labels and paid replies have a second copy inside .git, which no checkout, `git clean` or `dvc exp apply` touches."""

import csv
import json
from contextlib import suppress
from pathlib import Path

from judgelab.core.disk import append_safely, read_bytes, write_bytes
from judgelab.core.paths import absolute, git, git_folders, git_has_content, repository_root
from judgelab.core.printing import counted
from judgelab.core.progress import say


def backup_path(kind: str, path: Path) -> Path | None:
    """`kind` is labels, plans or cache. None outside a repository."""
    if (root := repository_root(path)) is None:
        return None
    shared, own = git_folders(root)
    # Worktrees share labels but not replies: an application of one `version` may read other data in each.
    checkout = own.relative_to(shared) if kind == "cache" else Path()
    return shared / "judgelab" / checkout / kind / absolute(path).relative_to(root)


def protect_all(folder: Path) -> None:
    """Restore every file of labels and every sampling plan in the folder, at any depth, that has a backup."""
    for kind, restore in (("labels", protect_labels), ("plans", restore_plan)):
        if backups := backup_path(kind, folder):
            for file in list(filter(Path.is_file, backups.rglob("[!.]*"))):
                restore(folder / file.relative_to(backups))


def protect_labels(path: Path) -> None:
    """Restore any labels that the file has lost, and bring its backup up to date."""
    backup = backup_path("labels", path)
    if backup is None or read_bytes(path) == read_bytes(backup):
        return
    from filelock import FileLock

    with suppress(OSError), FileLock(backup.with_name(f".{backup.name}.lock")):  # .git may be read-only
        kept, content = read_bytes(backup), read_bytes(path)
        absent = [] if content.startswith(kept) else _lines_not_in(kept, content)
        if absent and (lost := _lines_not_in(b"".join(absent), *_on_other_branches(path))):
            append_safely(path, b"".join(lost))
            _say_restored(f"{counted(len(lost), 'label')} in {path}", backup)
            absent, content = _lines_not_in(b"".join(absent), b"".join(lost)), read_bytes(path)
        if b'"record_hash"' in content:
            write_bytes(backup, b"".join(absent) + content)


def back_up_plan(path: Path) -> None:
    """Once people label by a sampling plan it must not be lost, since it gives their labels their weights."""
    if path.is_file() and (backup := backup_path("plans", path)):
        with suppress(OSError):
            write_bytes(backup, path.read_bytes())


def restore_plan(path: Path) -> None:
    """Restore it if it is gone, or if git has reverted it to an earlier round."""
    if (backup := backup_path("plans", path)) is None or (kept := read_bytes(backup)) in (b"", read_bytes(path)):
        return
    is_earlier = path.suffix == ".csv" and _sampled(read_bytes(path)) < _sampled(kept)
    if (not path.exists() or (is_earlier and git_has_content(path))) and kept not in _on_other_branches(path):
        with suppress(OSError):  # the folder may be read-only
            write_bytes(path, kept)
            _say_restored(f"the sampling plan {path}", backup)


def _sampled(plan: bytes) -> set[tuple[str, ...]]:
    """Each record that is in the sample, with the round in which it joined."""
    rows = csv.DictReader(plan.decode(errors="replace").splitlines())
    return {(row.get("record_hash", ""), row["sample_round"]) for row in rows if row.get("sample_round")}


def _say_restored(what: str, backup: Path) -> None:
    say(f"Restored {what}, which git, DVC or a deletion had dropped. To drop that for good, also delete {backup}.")


def _on_other_branches(path: Path) -> list[bytes]:
    """The file as each unmerged branch has it. What those hold is not lost, and restoring it would block a merge."""
    root = repository_root(path) or Path()
    branches = git("for-each-ref", "--no-merged=HEAD", "--format=%(objectname)", "refs/heads", folder=root) or b""
    name = absolute(path).relative_to(root).as_posix()
    return [git("show", f"{commit}:{name}", folder=root) or b"" for commit in branches.decode().split()]


def _lines_not_in(labels: bytes, *others: bytes) -> list[bytes]:
    present = {None, *(_identity(line) for other in others for line in other.splitlines())}
    return [line + b"\n" for line in labels.splitlines() if _identity(line) not in present]


def _identity(line: bytes) -> tuple[str, ...] | None:
    """Without the value and the annotator, so that a line which was corrected by hand does not count as lost."""
    try:
        label = json.loads(line.decode("utf-8-sig"))
        return str(label["record_hash"]), str(label["metric"]), str(label.get("time"))
    except (ValueError, KeyError, TypeError):
        return None
