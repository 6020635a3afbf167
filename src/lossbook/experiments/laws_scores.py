"""How well a method's labels agree with the laws that generated a table."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from lossbook.data.families import Table


def fresh_seeds(count: int) -> range:
    """The seeds on which results are reported. The method was developed on seeds below 2000."""
    return range(2000, 2000 + max(count, 1))


def matched(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rename `labels` after the true laws, one to one, so that most rows agree. The rest become -1."""
    counts = np.zeros((truth.max() + 1, max(labels.max(), 0) + 1))
    np.add.at(counts, (truth[labels >= 0], labels[labels >= 0]), 1)
    laws, branches = linear_sum_assignment(counts, maximize=True)
    names = np.full(counts.shape[1] + 1, -1)  # the last entry serves the label -1
    names[branches] = laws
    return names[labels]


def label_accuracy(table: Table, labels: np.ndarray) -> float:
    """The share of separable rows that are labelled right. A surplus branch or an outlier label is wrong."""
    truth = table.labels[table.separable]
    return float(np.mean(matched(truth, labels[table.separable]) == truth))
