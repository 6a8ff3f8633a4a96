"""The generator of correct MPI programs, and what runs it."""
