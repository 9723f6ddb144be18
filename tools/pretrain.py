"""Makes the weights that barncast ships, from made-up houses alone.

usage: OMP_NUM_THREADS=1 python tools/pretrain.py

It takes about ten minutes and 2 GB. Run it after any change to the cues or to the made-up houses.
"""

from pathlib import Path

import numpy as np
from rich.progress import Progress

from barncast.forecast import perceptron
from barncast.training.tuned.descent import Descent, untaught
from barncast.training.tuned.lessons import made_up_lessons

HOUSES, WIDTHS = 16_000, (192, 96)
STEPS, BATCH, RATE = 60_000, 512, 2e-3


def main() -> None:
    random = np.random.default_rng(0)
    with Progress() as progress:
        making, training = (
            progress.add_task("Making houses", total=1),
            progress.add_task("Training", total=STEPS),
        )
        lessons = made_up_lessons(HOUSES, random, lambda done: progress.update(making, completed=done))
        descent = Descent(untaught(WIDTHS, random))
        for step in progress.track(range(STEPS), task_id=training):
            descent.step(lessons.take(random.integers(len(lessons), size=BATCH)), RATE * (1 - step / STEPS))
    Path(perceptron.__file__).with_name(perceptron.WEIGHTS).write_bytes(descent.network.to_bytes())


if __name__ == "__main__":
    main()
