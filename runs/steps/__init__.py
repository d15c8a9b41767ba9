"""One runner for each step type: the `RUNNER` of the module or package that is named like the type.

`contract/runner.py` says what a runner is.
"""
