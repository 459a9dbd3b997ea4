"""Bring a model of your own: from a file, from QuantEcon or from a Gymnasium table."""

import io
import math
import os
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from .._core import Floats, Record, checks, frozen
from ..decision.mdp import MDP
from ..decision.pomdp import POMDP
from ..decision.pomdp_file import read_model
from . import _libraries, gym_world

ARRAYS = ("transitions", "rewards", "gamma", "start", "observations")
#: The peak memory for each number of a dense file, counting the copies that an MDP makes.
BYTES_PER_NUMBER = 48
#: How a damaged or encrypted archive fails, besides ValueError.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)


@frozen
class LoadedModel(Record):
    """An MDP, the distribution of its first state, and what was left out in reading it."""

    mdp: MDP
    start: Floats
    notes: tuple[str, ...]
    #: The same model with its observations, if the state is hidden; ``mdp`` shows the state.
    pomdp: POMDP | None = None
    #: The step at which an episode is truncated. ``mdp`` knows nothing of it: to plan within it,
    #: pass it to :func:`solve` as the horizon.
    time_limit: int | None = None


class _Source(NamedTuple):
    """A model as its source gives it."""

    model: MDP | POMDP
    start: Any = None
    notes: tuple[str, ...] = ()
    time_limit: int | None = None


def load_model(
    model: Any,
    *,
    start: ArrayLike | None = None,
    gamma: float | None = None,
    max_bytes: float = checks.MAX_BYTES,
) -> LoadedModel:
    """Read an MDP, a POMDP, a file, QuantEcon's ``DiscreteDP`` or a Gymnasium table ``P``.

    A file is a ``.POMDP``, an ``.MDP`` or an ``.npz``, which is never unpickled. ``start`` (a state
    or a distribution) and ``gamma`` replace the model's own.

    >>> load_model(MDP.deterministic([[1], [0]], [[1], [0]], gamma=0.5), start=1).start.tolist()
    [0.0, 1.0]
    """
    model = gym_world.named(model)
    max_bytes = checks.number("max_bytes", max_bytes, above=0)
    gamma = None if gamma is None else checks.fraction("gamma", gamma)
    found, own_start, notes, time_limit = _source(model, gamma, max_bytes)
    mdp = found.mdp() if isinstance(found, POMDP) else found
    if gamma is not None:
        mdp = mdp.with_discount(gamma)
    if start is None and own_start is None:
        notes = (*notes, "No start was given, so it is uniform.")
    start_given = own_start if start is None else start
    first = _start(start_given, mdp.n_states, gym_world.is_environment(model))
    pomdp = found if isinstance(found, POMDP) else None
    if pomdp and (pomdp.gamma != mdp.gamma or not np.array_equal(pomdp.start, first)):
        pomdp = replace(pomdp, gamma=mdp.gamma, start=first)
    return LoadedModel(mdp, first, notes, pomdp, time_limit)


def _start(start: Any, n_states: int, is_environment: bool) -> Floats:
    if start is None and is_environment:
        raise ValueError("the environment has no initial_state_distrib; pass start")
    if start is None:
        return np.full(n_states, 1 / n_states)
    given = checks.array("start", start)
    if given.ndim == 0:
        state = checks.count("start", start, at_least=0, at_most=n_states - 1)
        start = np.arange(n_states) == state
    elif is_environment and given.shape == (n_states - 1,):
        start = np.append(given, 0)  # no episode starts where episodes end
    return checks.distributions("start", start, (n_states,))


def _source(model: Any, gamma: float | None, max_bytes: float) -> _Source:
    if isinstance(model, str | os.PathLike):
        return _read(Path(model), gamma, max_bytes)
    if isinstance(model, LoadedModel):
        return _Source(model.pomdp or model.mdp, model.start, model.notes, model.time_limit)
    if isinstance(model, MDP):
        return _Source(model)
    if isinstance(model, POMDP):
        return _Source(model, model.start)
    if _libraries.is_discrete_dp(model):
        return _Source(_libraries.from_discrete_dp(model))
    if gym_world.is_environment(model):
        return _Source(
            _libraries.from_environment(model, gamma),
            getattr(model.unwrapped, "initial_state_distrib", None),
            ("The last state stands for an ended episode.",),
            gym_world.time_limit(model),
        )
    raise ValueError(
        f"model is of type {type(model).__name__}; it must be an MDP, a POMDP, a file's path, a "
        "DiscreteDP or a Gymnasium environment. For arrays, use MDP(transitions, rewards, gamma)"
    )


def _read(path: Path, gamma: float | None, max_bytes: float) -> _Source:
    if not path.is_file():
        raise ValueError(
            f"there is no file {path.resolve()}; give an .npz, a .POMDP or an .MDP file"
        )
    checks.fits(f"reading {path}", path.stat().st_size, "use a smaller model", max_bytes)
    if path.suffix.lower() in (".pomdp", ".mdp"):
        pomdp, hidden = read_model(path, max_bytes)
        return _Source(pomdp if hidden else pomdp.mdp(), pomdp.start)
    if path.suffix.lower() != ".npz":
        raise ValueError(f"{path} must end in .npz (from numpy.savez), in .POMDP or in .MDP")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _from_archive(archive, gamma, max_bytes)
        except DAMAGE:
            problem = "it is not an .npz archive, or is damaged or cut short; save it again"
        except ValueError as error:
            problem = str(error)
    raise ValueError(f"{path}: {problem}")


def _from_archive(archive: zipfile.ZipFile, gamma: float | None, max_bytes: float) -> _Source:
    found = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    for name in ARRAYS[: 3 if gamma is None else 2]:
        if name not in found:
            raise ValueError(
                f"it has no array named {name}, only {list(found)[:8]}; write it with "
                "numpy.savez(file, transitions=..., rewards=..., gamma=...)"
            )
    wanted = {name: found[name] for name in ARRAYS if name in found}
    size = 0
    for name, member in list(wanted.items()):
        shape, dtype = _header(archive, name, member)
        # Only observations[a, s', z] make a POMDP. A file may keep something else under that name.
        if name == "observations" and len(shape) != 3:
            del wanted[name]
        elif dtype.kind not in "biuf":
            raise ValueError(f"{name} has dtype {dtype}; it must be a dense array of real numbers")
        elif not all(0 < length < 2**40 for length in shape):
            raise ValueError(f"{name} has shape {shape}, which no model has")
        else:
            size += BYTES_PER_NUMBER * math.prod(shape)
    checks.fits("its arrays", size, "build a sparse model with MDP.from_actions", max_bytes)
    arrays = {}
    for name, member in wanted.items():
        with archive.open(member) as file:
            arrays[name] = npy.read_array(file, allow_pickle=False)
    if gamma is None:
        gamma = checks.array("gamma", arrays["gamma"].squeeze(), ()).item()
    others = sorted(found.keys() - wanted.keys())
    notes = (f"These arrays in the file were ignored: {others[:8]}.",) if others else ()
    transitions, rewards = arrays["transitions"], arrays["rewards"]
    if "observations" in arrays:
        hidden = POMDP(transitions, arrays["observations"], rewards, gamma)
        return _Source(hidden, arrays.get("start"), notes)
    return _Source(MDP(transitions, rewards, gamma), arrays.get("start"), notes)


def _header(archive: zipfile.ZipFile, name: str, member: zipfile.ZipInfo) -> tuple[Any, Any]:
    """Read an array's shape and dtype, and none of its numbers."""
    # With any other compression, zipfile cannot limit how much one read unpacks.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} was not packed by numpy.savez or numpy.savez_compressed")
    with archive.open(member) as file:
        head = io.BytesIO(file.read(4096))
    try:
        old = npy.read_magic(head) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(head)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise ValueError(f"{name} is not a NumPy array; save the file again") from None
    return shape, dtype
