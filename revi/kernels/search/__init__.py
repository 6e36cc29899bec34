"""Speed alone. Whatever the search proposes, the trusted core's bound holds."""

# Importing it gives the shared budgets their proposals, before any is compiled.
from revi.kernels.search import tangents as tangents
