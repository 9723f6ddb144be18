from functools import cache

import pytest

from barncast.training.train import train
from model_houses import dataset_of, house_frames, tiny


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny networks only lose by more."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def dataset():
    return dataset_of([*house_frames(), *house_frames(house="h2", seed=1)])


@pytest.fixture(scope="session")
def trained(dataset):
    """Gives a tiny model of a kind, trained once."""
    return cache(lambda kind: train(dataset, kind, tiny(kind)))
