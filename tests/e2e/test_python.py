"""Findings in a script that uses mpi4py."""

from harness.jobs import Result

from harness import levels, needs

from .scenarios import CHECKER, JobTest

SCRIPT = """\
import gc
from array import array
from mpi4py import MPI

comm = MPI.COMM_WORLD

def répartir():
    if comm.rank == 0:
        comm.Send(array("i", [1]), 1)
    else:
        comm.Recv(array("f", [0]), 0)

répartir()
first = comm.Dup()
second = comm.Dup()
try:
    raise KeyError(comm.allreduce(1))
except KeyError as error:
    print(f"{comm.bcast(error.args)} {gc.isenabled()}")
"""

THREADED = """\
import threading
from mpi4py import MPI

def work(comm):
    for _ in range(200):
        with lock:
            total.append(comm.allreduce(1))

lock, total = threading.Lock(), []
threads = [threading.Thread(target=work, args=(MPI.COMM_SELF,)) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sum(total))
"""

LIBRARY = """\
#include <mpi.h>
MPI_Comm own;
int start_solver(void) { return MPI_Comm_dup(MPI_COMM_WORLD, &own) + 7; }
"""

FAULTY = """\
#include <stdlib.h>
#include <string.h>
int *make(void) { return malloc(8); }
int overrun(int *cells) { return cells[2]; }
void decide(int *cells) { if (cells[1]) cells[0] = 1; }
void twice(int *cells) { free(cells); free(cells); }
void lose(void) { memset(make(), 0, 8); }
"""

CALLER = """\
import ctypes
lib = ctypes.CDLL("./libfaulty.so")
lib.make.restype = ctypes.c_void_p
def étape():
    cells = ctypes.c_void_p(lib.make())
    lib.overrun(cells)
    lib.decide(cells)
    lib.twice(cells)
    lib.lose()
étape()
"""


class Python(JobTest):
    def script(self, text: str, *options: str) -> Result:
        self.write("job.py", text)
        return self.job(*CHECKER, *options, "-n", "2", "/usr/bin/python3", "job.py")

    def test_findings_name_the_lines_of_the_script(self) -> None:
        for level in levels():
            result = self.script(SCRIPT, level)
            stacks = [[(frame["function"], frame["line"]) for frame in f["stack"]] for f in result.report["findings"]]
            expected = [[("<module>", 14)], [("<module>", 15)], [("répartir", 11), ("<module>", 13)]]
            self.assertEqual(sorted(stacks), expected, result.stderr)
            self.assertIn('(job.py:9)', result.stderr)
            self.assertIn('comm.Send(array("i", [1]), 1)', result.stderr)
            self.assertEqual(result.stdout.count("(2,) True"), 2)

    @needs("translator")
    def test_memory_faults_name_the_lines_of_the_script(self) -> None:
        self.command("gcc", "-g", "-w", "-shared", "-fPIC", self.write("faulty.c", FAULTY), "-o", "libfaulty.so")
        result = self.check("/usr/bin/python3", self.write("job.py", CALLER))
        lines = {finding["kind"]: [[(frame["function"], frame["line"]) for frame in part["stack"]][-2:]
                                   for part in (finding, *finding["related"])
                                   if "allocated" in part.get("label", "allocated")] for finding in result.findings}
        expected = {"invalid-read": [6, 5], "uninit-use": [7, 5], "invalid-free": [8, 5], "memory-leak": [9]}
        self.assertEqual(lines, {kind: [[("étape", line), ("<module>", 10)] for line in each]
                                 for kind, each in expected.items()}, result.stderr)

    def test_a_library_without_lines_is_named_before_the_script(self) -> None:
        self.write("solver.c", LIBRARY)
        self.command("mpicc.openmpi", "-shared", "-fPIC", "solver.c", "-o", "libsolver.so")
        result = self.script("import ctypes, mpi4py.MPI\nassert ctypes.CDLL('./libsolver.so').start_solver() == 7\n")
        stacks = [[frame["function"] for frame in finding["stack"]] for finding in result.report["findings"]]
        self.assertEqual(stacks, [["start_solver", "<module>"]], result.stderr)

    def test_a_suppression_may_name_a_line_or_the_interpreter(self) -> None:
        self.write("s", "{\na\nRanksan:mpi-handle-leak\n...\nsrc:job.py:14\n}\n"
                        "{\nb\nRanksan:mpi-type-mismatch\nobj:*/MPI.*\n...\nfun:PyEval_EvalCode\n}\n")
        result = self.script(SCRIPT, "--suppressions=s")
        self.assertEqual([finding["stack"][0]["line"] for finding in result.report["findings"]], [15], result.stderr)

    def test_threads_with_locks_of_their_own_run_on(self) -> None:
        result = self.script(THREADED)
        result.require_clean()
        self.assertEqual(result.stdout.count("600"), 2)
