"""Learning a model's labels from a sample, and proving that the rest would agree. Arrays in, arrays out.

`features` describes the rows, `classifier` guesses their labels, `teaching` chooses what to ask until an audit is worth
its cost, and `audit` gives the proof. Only `audit` has to be right for the promise to hold: the others decide the cost.
Identical rows are one item here, and its weight is their number. `wording` puts the outcome into sentences.
"""
