"""Recall: the passages that are relevant to a question, ranked by how far they are believed.

`matching` finds the parts that bear on it, `passages` says what the team makes of each, `choosing`
ranks them, and `prompt` fits them into the budget. Only the ranking is in floats and may differ
between nodes.
"""
