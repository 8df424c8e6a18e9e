"""Telling the user why a run's numbers stopped being finite."""

from nablab.spec import RunSpec


def explain(spec: RunSpec, step: int, cost_was_finite: bool) -> str:
    what = "weights" if cost_was_finite else "cost"
    if step == 1 and not cost_was_finite:
        cause = "Nothing had been learned yet, so the initial weights or the inputs are too large."
    else:
        cause = (
            f"The learning rate of {spec.optimizer.learning_rate:g} is probably too high:"
            " try a tenth of it."
        )
    if spec.data.normalize == "none":
        cause += " Scaling the inputs would also help."
    if max(spec.regularization.l1, spec.regularization.l2) > 1e4:
        cause += " Regularization this strong overshoots too."
    return f"At step {step:,} the {what} overflowed. {cause} The last finite weights are kept."
