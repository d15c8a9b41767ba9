"""From a case's outputs to scored rows.

`outputs` finds what the agent gave, `tables` and `texts` pair it with what was expected, `origins` traces a row to
the request that answered it, and `score` gives the verdicts, which `tally` counts.
"""
