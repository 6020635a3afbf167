"""Racing models, losses and weightings on one task: the fits, their intervals, and a plot."""
