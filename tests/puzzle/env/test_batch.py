"""Restoring a batch from stored arrays. The vector envs' tests cover the rest of `Batch`."""

import numpy as np
import pytest
from puzzle.env.comparing import assert_same

from slide_env.env import kernels
from slide_env.env.batch import Batch
from slide_env.env.config import EnvConfig


def started(seed):
    batch = Batch(EnvConfig(scramble_depth=(9, 30), mask_undo=True, max_steps=3), 3)
    batch.reset(np.arange(3), seed)
    batch.step([1, 3, 0])
    return batch


def stored(batch):
    return {name: getattr(batch, name).copy() for name in ("tiles", "state", "streams")}


def test_a_restored_batch_goes_on_alike():
    batch, other = started(0), started(50)
    other.restore(**stored(batch))
    for actions in np.random.default_rng(0).integers(4, size=(9, 3)):
        assert_same(batch.info(), other.info())
        step = batch.step(actions)
        assert_same(step, other.step(actions))
        for one in (batch, other):
            one.restart(np.flatnonzero(step.solved | step.truncated))
        assert_same(batch.observe(), other.observe())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (kernels.BLANK, 9),
        (kernels.LAST, 5),
        (kernels.LAST, -1),
        (kernels.STEPS, 2**31),
        (kernels.MANHATTAN, 0),
        (kernels.PICTURE, 1),
    ],
)
def test_a_damaged_state_never_reaches_a_kernel(field, value):
    batch, arrays = started(0), stored(started(50))
    arrays["state"] = arrays["state"].astype(np.int64)
    arrays["state"][field, 1] = value
    with pytest.raises(ValueError, match="stored boards"):
        batch.restore(**arrays)
    assert_same(stored(batch), stored(started(0)))


@pytest.mark.parametrize("name", ["tiles", "state", "streams"])
@pytest.mark.parametrize("damage", [lambda array: array[1:], lambda array: array + 0.5])
def test_arrays_of_another_shape_or_type_are_refused(name, damage):
    batch = started(0)
    arrays = stored(batch)
    with pytest.raises(ValueError, match="stored boards"):
        batch.restore(**arrays | {name: damage(arrays[name])})
