"""Fitting: from what sources said to a model that `gerede.model.learned` reads exactly.

Only `problem` can be imported without numpy and scipy.
"""
