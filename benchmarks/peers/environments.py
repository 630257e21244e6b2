"""One virtual environment for each peer, made on first use in the user's cache folder."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "judgelab-peers"
_OPENAI = "openai[aiohttp]==3.77.0"


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: str  # the first gives the version that is shown

    def __str__(self) -> str:
        return f"{self.name} {self.requirements.split()[0].partition('==')[2]}"

    @property
    def folder(self) -> Path:
        key = hashlib.sha256(f"{self.requirements} {sys.version}".encode()).hexdigest()[:8]
        return CACHE / f"{self.name.split()[0].lower()}-{key}"

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def installed(self) -> bool:
        return (self.folder / "installed").exists()

    def install(self) -> None:
        """If it fails, uv says why, and the peer is left as not installed."""
        if self.installed:
            return
        print(f"Installing {self} in {self.folder}", file=sys.stderr)
        uv = [sys.executable, "-m", "uv", "--quiet"]
        create = [*uv, "venv", "--clear", "--python", sys.executable, self.folder]
        fill = [*uv, "pip", "install", "--python", self.python, *self.requirements.split()]
        if subprocess.call(create) == 0 and subprocess.call(fill) == 0:
            (self.folder / "installed").touch()


RAGAS = Peer("Ragas", f"ragas==0.4.3 langchain-community==0.4.1 instructor==1.18.0 {_OPENAI}")
DEEPEVAL = Peer("DeepEval", f"deepeval==4.3.1 {_OPENAI}")
TRULENS = Peer(
    "TruLens", "trulens-core==2.16.0 trulens-feedback==2.16.0 trulens-providers-openai==2.16.0 openai==1.109.1"
)
INSPECT = Peer("Inspect", f"inspect-ai==0.3.299 {_OPENAI}")
SCIKIT_LEARN = Peer("SciPy with scikit-learn", "scikit-learn==1.9.1 scipy==1.17.1")
PPI_PYTHON = Peer("ppi-python", "ppi-python==0.2.3")
CHOIX = Peer("choix", "choix==0.4.1")
ARENA_RANK = Peer("arena-rank", "arena-rank==0.1.1 jax==0.8.1")
BM25S = Peer("bm25s", "bm25s==0.3.18 pystemmer==3.1.0 numba==0.68.1")
PYTREC_EVAL = Peer("pytrec_eval", "pytrec-eval-terrier==0.5.11")
