"""A stage's state as the messages of a compacted topic."""

from barncast.errors import InputError
from barncast.stream.stage import Handover
from barncast.stream.state import Saved
from barncast.wire.codec import Fields, decode, encode
from barncast.wire.message import Message, key_of

STATE_FORMAT = 1
"""Once released, a change to any saved layout needs the next number and a migration."""


def state_message(stage: str, piece: str, saved: Saved) -> Message:
    fields = {"format": STATE_FORMAT, "stage": stage, "piece": piece, **saved._asdict()}
    return Message(key_of(stage, piece, *saved.owner, saved.part), encode("state", fields))


def read_state(value: bytes) -> tuple[str, str, Saved]:
    """The stage, the piece and the record."""
    _, fields = decode(value)
    if fields["format"] != STATE_FORMAT:
        raise InputError(
            f"the saved state has format {fields['format']}, and this barncast reads format {STATE_FORMAT}. "
            "Run the version that wrote it, or a later one"
        )
    members = [tuple(member) for member in fields["members"]]
    return (
        fields["stage"],
        fields["piece"],
        Saved(tuple(fields["owner"]), fields["part"], members, fields["data"]),
    )


def handover_message(handover: Handover) -> Message:
    state = [state_message(handover.stage, *record).value for record in handover.records]
    return Message(key_of(*handover.house), encode("handover", {"farm": handover.house[0], "state": state}))


def read_handover(fields: Fields) -> Handover:
    """Raises ValueError with the cause."""
    try:
        state = [read_state(value) for value in fields["state"]]
    except (InputError, KeyError) as error:
        raise ValueError(f"a handover holds no state that can be read: {error}") from None
    addresses = {(stage, saved.owner) for stage, _, saved in state}
    if len(addresses) != 1 or state[0][2].owner[:1] != (fields["farm"],):
        raise ValueError("a handover must be for one stage, and one house of its farm")
    return Handover(*addresses.pop(), [(piece, saved) for _, piece, saved in state])
