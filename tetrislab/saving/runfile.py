"""Runs as HDF5 files, written atomically."""

import dataclasses
import io
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from params import Params
from tetrislab.errors import InputError
from tetrislab.saving.disk import RUNS, new_name, output_file, write_atomically
from tetrislab.settings import saved_settings

FORMAT_VERSION = 3
WINDOW_CLOSED = -1  # in place of a signal's number
SMALL_PARTS = ("reward_tots", "milestones", "checkpoints", "losses", "layout")


@dataclass
class Run:
    """What a file holds. A new field goes into `encode` and `decode` too."""

    params: Params
    reward_tots: np.ndarray  # the return of each finished episode
    # By path in the file: strategy/... is enough to play, training/... is needed to go on.
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)  # how they make up each attribute
    # Rows of (episode, moves so far, states in the Q-table, its bytes).
    milestones: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.int64))
    # Rows of (episode, mean return of some games with epsilon=0, its 95% margin).
    checkpoints: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    # A network's mean loss in each episode; NaN where it made no step. Empty for a table.
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))
    results: dict[str, Any] = field(default_factory=dict)  # measured when training ended
    code_digest: str = ""  # a hash of the code that trained it
    trained_by: dict[str, str] = field(default_factory=dict)  # the agent's class, module and file
    notes: list[str] = field(default_factory=list)  # what its user should know about the results
    not_kept: list[str] = field(default_factory=list)  # why the file is not the whole agent
    band: dict[str, Any] = field(default_factory=dict)  # of correct agents: see runs/bands.py
    format_version: int = FORMAT_VERSION
    # These are not saved. The last three are known only straight after training.
    name: str = "the run"  # in messages: the file that it was read from
    agent: Any = field(default=None, repr=False)
    stop_signal: int = 0  # if one ended the training early
    summary: Any = field(default=None, repr=False)  # what the command `train` prints

    def __repr__(self) -> str:
        return (
            f"<Run of task {self.params.task}, {len(self.reward_tots):,} episodes: {self.results}>"
        )

    def save(self, path: str | Path | None = None) -> Path:
        """Write a new HDF5 file, by default under runs/."""
        path = output_file(Path(path or new_name(self.params.task, ".h5")), RUNS)
        write_run(path, self)
        return path

    @property
    def value(self) -> float | None:
        """The expected return after training, exact or sampled."""
        return self.results.get("exact_return", self.results.get("sampled_return"))

    def group(self, path: str) -> dict[str, np.ndarray]:
        """The arrays under one path, by the rest of their names."""
        return {
            name.removeprefix(f"{path}/"): array
            for name, array in self.arrays.items()
            if name.startswith(f"{path}/")
        }


def is_worth_compressing(array: np.ndarray) -> bool:
    """A large solution only halves, and gzip would take longer over that than solving did."""
    if array.nbytes < 32e6:
        return True
    sample = array.flat[array.size // 2 : array.size // 2 + 50_000].tobytes()
    return len(zlib.compress(sample, 1)) < len(sample) / 3


def encode(run: Run) -> bytes:
    """The file's bytes. They are made in memory, where HDF5 cannot meet a full disk."""
    buffer = io.BytesIO()
    # This version of the format checksums its own structure, and Fletcher-32 covers the data.
    # Strings have a fixed length, because those of variable length get no checksum.
    with h5py.File(buffer, "w", libver="v110") as file:
        file.attrs["format_version"] = run.format_version
        file.attrs["settings"] = np.bytes_(json.dumps(dataclasses.asdict(run.params)))
        for name in "results", "trained_by", "notes", "not_kept", "band":
            file.attrs[name] = np.bytes_(json.dumps(getattr(run, name)))
        if run.code_digest:
            file.attrs["code"] = np.bytes_(run.code_digest)
        if run.params.seed is not None:
            file.attrs["seed"] = run.params.seed
        everything = {"reward_tots": run.reward_tots, "milestones": run.milestones, **run.arrays}
        everything |= {"checkpoints": run.checkpoints, "losses": run.losses}
        everything["layout"] = np.frombuffer(json.dumps(run.layout).encode(), np.uint8)
        for name, array in everything.items():
            if array.ndim and array.size:
                rows = min(len(array), max(1, 2**20 // array[:1].nbytes))
                chunks = rows, *array.shape[1:]
                level = 1 if is_worth_compressing(array) else None  # h5py takes it for gzip's
                file.create_dataset(
                    name, data=array, chunks=chunks, compression=level, fletcher32=True
                )
            else:
                file.create_dataset(name, data=array)
    return buffer.getvalue()


def write_run(path: Path, run: Run) -> None:
    write_atomically(path, encode(run))


def read_run(path: str | Path, groups: tuple[str, ...] = ("strategy", "proof")) -> Run:
    """Read a file, but of its large parts only `groups`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: {'not a file' if Path(path).exists() else 'no such file'}")
    try:
        with h5py.File(path, "r", locking=False) as file:
            return dataclasses.replace(decode(file, groups), name=str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: truncated, damaged or not a saved run ({cause})") from error


def is_foreign(path: Path) -> bool:
    """Whether an agent has saved this file in a format of its own."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return "format_version" not in file.attrs
    except OSError, KeyError, RuntimeError:
        return path.is_file() and not h5py.is_hdf5(path)


def read_strategy(path: Path) -> Run | Path:
    """A foreign file stays a path, since only its agent can read it."""
    return path if is_foreign(path) else read_run(path)


def is_run(path: Path) -> bool:
    """Whether this is one of our files."""
    try:
        read_run(path, groups=())
    except InputError:
        return False
    return True


def decode(file: h5py.File, groups: tuple[str, ...]) -> Run:
    if "format_version" not in file.attrs:
        raise InputError("an HDF5 file, but not a run saved by this program")
    version = int(file.attrs["format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"saved in format version {version} by a newer release: upgrade to read it"
        )
    if version < 1:
        raise ValueError(f"format version {version}")
    params = saved_settings(json.loads(file.attrs["settings"]))

    arrays = {}

    def read(name: str, item: Any) -> None:
        wanted = name.partition("/")[0] in (*SMALL_PARTS, *groups)
        if wanted and isinstance(item, h5py.Dataset):
            # No compression in HDF5 passes about 1,000 to 1, so this size is not a real one.
            if item.nbytes > 1100 * file.id.get_filesize() or item.external or item.is_virtual:
                raise ValueError(f"{name} claims more data than the file holds")
            arrays[name] = np.asarray(item[()])

    file.visititems(read)
    returns = arrays.pop("reward_tots").astype(float, copy=False)
    milestones = arrays.pop("milestones").astype(np.int64).reshape(-1, 4)
    checkpoints = arrays.pop("checkpoints", np.zeros(0)).astype(float).reshape(-1, 3)
    losses = arrays.pop("losses", np.zeros(0)).astype(float).ravel()[: returns.size]
    if returns.ndim != 1 or len(returns) > params.episode_count or not np.isfinite(returns).all():
        raise ValueError("reward_tots is not one return per episode")
    results = json.loads(file.attrs["results"])
    results = {name: v if isinstance(v, bool) else float(v) for name, v in results.items()}
    layout = json.loads(arrays.pop("layout").tobytes()) if version > 1 else {}
    arrays.pop("layout", None)
    return Run(
        params,
        returns,
        arrays,
        {path: node for path, node in layout.items() if path.partition("/")[0] in groups},
        milestones,
        checkpoints,
        losses,
        results,
        code_digest=file.attrs.get("code", b"").decode(),
        trained_by=dict(json.loads(file.attrs.get("trained_by", "{}"))),
        notes=list(json.loads(file.attrs.get("notes", "[]"))),
        not_kept=list(json.loads(file.attrs.get("not_kept", "[]"))),
        band=dict(json.loads(file.attrs.get("band", "{}"))),
        format_version=version,
    )
