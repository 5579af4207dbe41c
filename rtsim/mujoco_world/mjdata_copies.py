"""Copies of an `MjData`, for snapshots."""

import copy
import weakref
from dataclasses import dataclass
from typing import Any

import mujoco


@dataclass(frozen=True)
class SavedData:
    """An `MjData` as it once was. Its copy is written over once this is no longer held."""

    _copy: Any

    def write_into(self, model: Any, data: Any) -> None:
        mujoco.mj_copyData(data, model, self._copy)


class DataSaver:
    """Saves an `MjData`, into a copy that is no longer held if there is one.

    To make a copy takes as long as a hundred physics steps, and to fill one less than a step.
    """

    def __init__(self) -> None:
        self._spare: list[Any] = []

    def save(self, model: Any, data: Any) -> SavedData:
        if self._spare:
            mujoco.mj_copyData(kept := self._spare.pop(), model, data)
        else:
            kept = copy.copy(data)
        saved = SavedData(kept)
        weakref.finalize(saved, self._spare.append, kept)
        return saved
