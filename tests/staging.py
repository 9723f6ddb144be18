"""Helpers that drive a stage the way the drivers do."""

from itertools import pairwise

import numpy as np

from barncast.stream.block import Block
from barncast.stream.names import Names


def cut(block, points):
    """The block in pieces. A point counts frames and marks alike, in log order."""
    mark_places = block.marks["at"] + np.arange(len(block.marks))
    edges = [0, *sorted(points), len(block.frames) + len(block.marks)]
    for start, end in pairwise(edges):
        first_mark, end_mark = np.searchsorted(mark_places, [start, end])
        first, last = start - first_mark, end - end_mark
        marks = block.marks[first_mark:end_mark].copy()
        marks["at"] -= first
        yield Block(block.frames[first:last], block.rows[block.bounds[first] : block.bounds[last]], marks)


def save(stage, store):
    """Adds the stage's changes to a dict that stands for a compacted topic."""
    store.update({(piece, saved.owner, saved.part): saved for piece, saved in stage.checkpoint()})


def restored(stage_type, store, rng):
    """A new stage with new ids, which gets the saved records in a random order."""
    records = [(key[0], saved) for key, saved in store.items()]
    stage = stage_type(Names())
    stage.restore(records[index] for index in rng.permutation(len(records)))
    return stage
