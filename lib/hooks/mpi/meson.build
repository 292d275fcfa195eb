# The wrappers are a library of their own, in lib/mpi, and their flush part is in lib/flush/parts.
