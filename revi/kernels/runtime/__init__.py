"""The only users of Numba's private interfaces: compiling, vectors, threads and interrupts."""
