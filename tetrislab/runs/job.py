"""One run of a sweep, from its settings to the bytes of its file."""

import dataclasses
import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from params import Params
from tetrislab.errors import InputError
from tetrislab.sources import ROOT, code_digest
from tetrislab.storage import encode

GREEDY_GAMES = 2000  # played by each run whose exact value cannot be computed

Sources = tuple[tuple[str, bytes], ...]  # an agent file first, then the modules beside it


@dataclass(frozen=True)
class Job:
    """All that a worker needs, so that it need share no folder with us."""

    params: Params
    code: str
    sources: Sources

    @property
    def filename(self) -> str:
        identity = json.dumps([dataclasses.asdict(self.params), self.code]) + repr(self.sources)
        name = hashlib.sha256(identity.encode()).hexdigest()[:10]
        return f"{self.params.task}-seed{self.params.seed}-{name}.h5"


def train_job(job: Job) -> bytes:
    """The run's file. Any sources lie in the current folder."""
    from tetrislab.runs.build import torch_for_small_networks
    from tetrislab.runs.evaluation import exact_results, sample_games
    from tetrislab.runs.trainer import Trainer

    if job.code != code_digest():
        raise InputError("this worker has another version of the game or of agentClass.py")
    agent_file = Path(job.sources[0][0]) if job.sources else None
    with torch_for_small_networks(job.params):
        trainer = Trainer(job.params, agent_file)
        while not trainer.finished:
            trainer.advance()
            if trainer.episode % 100 == 0:
                trainer.check_finite()
        if trainer.episode < job.params.episode_count:
            raise InputError(f"the agent exited after {trainer.episode:,} episodes")
        run = trainer.snapshot()
        run.results = exact_results(trainer.agent, job.params)
        if trainer.is_ours and "exact_return" not in run.results:
            trainer.agent.load_strategy(job.filename, run)
            sampled = sample_games(trainer.board, GREEDY_GAMES, 0)
            run.results["sampled_return"] = sampled["mean_return"]
    return encode(run)


def train_apart(job: Job) -> bytes:
    """In a new process and folder: others' agents print, save files and keep global state."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, result, errors = (Path(scratch, name) for name in ("work", "result", "errors"))
        for name, content in job.sources:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        code = (
            f"import pickle, sys, pathlib; from {__name__} import train_job; "
            "pathlib.Path(sys.argv[1]).write_bytes(train_job(pickle.load(sys.stdin.buffer)))"
        )
        with errors.open("wb") as log:
            subprocess.run(
                [sys.executable, "-P", "-c", code, result],
                input=pickle.dumps(job),
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd=folder,
                env=os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "Agg"},
            )
        if not result.exists():
            last = errors.read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"its process died. {last}")
        return result.read_bytes()


def sources_around(agent_file: Path) -> Sources:
    home = agent_file.parent
    folders = {init.parent for init in home.glob("*/__init__.py")} - {home / "tetrislab"}
    packages = [file for folder in folders for file in folder.rglob("*.py")]
    files = [agent_file, *sorted({*home.glob("*.py"), *packages} - {agent_file})]
    return tuple((file.relative_to(home).as_posix(), file.read_bytes()) for file in files)
