"""Saves and restores a stage the way the drivers do."""

from barncast.stream.names import Names


def save(stage, store):
    """Adds the stage's changes to a dict that stands for a compacted topic."""
    store.update({(piece, saved.owner, saved.part): saved for piece, saved in stage.checkpoint()})


def restored(stage_type, store, rng):
    """A new stage with new ids, which gets the saved records in a random order."""
    records = [(key[0], saved) for key, saved in store.items()]
    stage = stage_type(Names())
    stage.restore(records[index] for index in rng.permutation(len(records)))
    return stage
