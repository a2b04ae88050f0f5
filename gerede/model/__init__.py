"""The maths, and the folds that apply it to records. Pure: no I/O, clock or randomness."""
