"""From a function of single cells to a list of steps, which arrays and kernels can both follow.

`tracing` runs the function on stand-ins for numbers, which gives an `expression`. `derivatives`
makes those of its slopes, and `formula` lays them out as steps. For |x − w| / (x + w):

>>> from lpq._terms.tracing import traced
>>> (formula,) = traced(lambda x, w: abs(x - w) / (x + w), inputs=2, itemsize=8)
>>> formula.value_program.steps  # each names the earlier steps that it reads
(('input', 0), ('input', 1), ('subtract', 0, 1), ('abs', 2), ('add', 0, 1), ('divide', 3, 4))
>>> import numpy as np
>>> formula.slopes(np.array([3.0]), np.array([1.0]))  # 2w/(x + w)² and −2x/(x + w)²
[array([0.125]), array([-0.375])]
"""
