"""The built-in models for :func:`lossbook.compare`, which trains all copies of one as a single stack."""

from lossbook.training.models import MLP, Linear, Polynomial
from lossbook.training.recurrent import LSTM, RNN

__all__ = ["LSTM", "MLP", "RNN", "Linear", "Polynomial"]
