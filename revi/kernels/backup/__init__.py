"""The trusted core: all that an error bound rests on.

Read `fixed_point.py` first, then `proof.py` and `rounding.py`. Nothing here imports the search. It
trusts the arithmetic in `runtime/lanes.py` and `vectors.py`, and the sizes of the model that its
callers measure.
"""
