from barncast.forecast.perceptron import WEIGHTS, pretrained
from barncast.training.train import train
from model_houses import tiny


def test_training_that_only_harms_keeps_the_shipped_weights_and_says_so(dataset):
    model = train(dataset, "tuned", tiny("tuned", learning_rate=1))
    assert model.files[WEIGHTS] == pretrained().to_bytes()
    assert "gained nothing" in model.card.notes[0]
