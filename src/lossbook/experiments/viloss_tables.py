"""The runs behind Tables II-VI of the viloss paper."""

from dataclasses import replace

from lossbook.experiments.store import Tables
from lossbook.experiments.viloss_grids import grid_statistics
from lossbook.experiments.viloss_protocol import Rival, compare
from lossbook.experiments.viloss_tasks import TASKS, for_each_set

#: The lambdas of Tables V and VI.
PRINTED_DIVISIONS = (1, 2, 5, 10, 20, 50, 100)


def viloss_table(
    name: str, seeds: int, epochs: float, divisions: int | None = None, **options: float
) -> Tables:
    """Every rival that the paper prints for a set. `options`, such as `noise`, go to the task."""
    task, is_synthetic = TASKS[name](epochs, **options), name.startswith("synth")
    if divisions is not None:
        task = replace(task, divisions=divisions)
    rivals = []
    for loss in ["BCE"] if task.classify else ["MSE", "Huber", "LQR"]:
        lambdas = PRINTED_DIVISIONS if is_synthetic and loss == "MSE" else [task.divisions]
        rivals += [Rival(loss), *(Rival(loss, form, each) for each in lambdas for form in ("L1", "L2"))]
    return compare(task, rivals, seeds) | {"grid": grid_statistics(task, seeds)}


TABLES = for_each_set(viloss_table)
