"""The viloss paper's data. Each set is a function from a seed to :class:`~lossbook.data.split.Data`."""

from lossbook.data.real import boston, calit2, kdd, parking
from lossbook.data.synthetic import synthetic

__all__ = ["boston", "calit2", "kdd", "parking", "synthetic"]
