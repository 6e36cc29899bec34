"""The trusted core: all that an error bound rests on.

Read `fixed_point.py` first, then `proof.py` and `rounding.py`. Nothing here imports the search.
"""
