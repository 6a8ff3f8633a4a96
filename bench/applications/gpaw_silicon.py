"""Silicon in plane waves, on a grid with the given number of k-points each way."""
import sys
from importlib import import_module

build, gpaw = import_module("ase.build"), import_module("gpaw")  # neither has type hints

atoms = build.bulk("Si")
atoms.calc = gpaw.GPAW(mode=gpaw.PW(300), kpts=[int(sys.argv[1])] * 3, txt=None)
energy = atoms.get_potential_energy()
if gpaw.mpi.rank == 0:
    print(f"result {energy:.6f}")
