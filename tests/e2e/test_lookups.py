"""MPI calls are checked however the program finds the functions."""
from harness import EndToEnd, build, levels, needs

from .scenarios import PROGRAMS

PLUGIN = """#include <mpi.h>
#include <stdlib.h>
int which(void) { return 1; }
void step(void *block) {
  double loads[4] = {0};
  free(block);
  if (which() != 1) abort();
  MPI_Init(0, 0);
  MPI_Bcast(loads, 5, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}
"""
HOST = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
int which(void) { return 2; }
int main(int argc, char **argv) {
  void *plugin = dlopen("./plugin.so", (argc > 1 ? RTLD_LAZY : RTLD_NOW) | RTLD_DEEPBIND);
  ((void (*)(void *))dlsym(plugin, "step"))(malloc(8));
}
"""
PROFILER = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  puts("profiled");
  return ((__typeof__(MPI_Bcast) *)dlsym(RTLD_NEXT, "MPI_Bcast"))(buffer, count, type, root, comm);
}
"""
CTYPES = """import ctypes
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
world, rank = ctypes.byref(ctypes.c_int.in_dll(mpi, "ompi_mpi_comm_world")), ctypes.c_int()
kind = ctypes.byref(ctypes.c_int.in_dll(mpi, "ompi_mpi_int"))
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
mpi.MPI_Bcast(ctypes.byref(rank), 1, kind, rank, world)
mpi.MPI_Finalize()
"""


class Lookups(EndToEnd):
    def compile(self, source: str, output: str, compiler: str, *flags: str) -> None:
        built = self.command(compiler, "-g", "-w", self.write("source.c", source), "-o", output, *flags)
        self.assertEqual(built.status, 0, built.stderr)

    def test_plugin_with_deep_binding(self) -> None:
        self.compile(PLUGIN, "plugin.so", "mpicc.mpich", "-shared", "-fPIC")
        self.compile(HOST, "linked", "mpicc.mpich", "-rdynamic", "-Wl,--no-as-needed")
        self.compile(HOST, "plain", "gcc", "-rdynamic")
        for level in levels():
            for command in (["./linked"], ["./plain", "lazily"]):
                result = self.check(level, *command)
                self.assertEqual((result.kinds, result.report["complete"]), (["mpi-buffer"], True), result.stderr)

    def test_namespace_of_its_own_cannot_be_checked(self) -> None:
        source = '#define _GNU_SOURCE\n#include <dlfcn.h>\nint main() { return !dlmopen(-1, "libm.so.6", RTLD_NOW); }'
        result = self.check(build(self.write("host.c", source)))
        self.assertEqual((result.status, result.report["complete"]), (125, False))
        self.assertIn("dlmopen", result.stderr)

    def test_profiler_that_looks_up_the_next_definition(self) -> None:
        self.compile(PROFILER, "libprofiler.so", "mpicc.mpich", "-shared", "-fPIC")
        self.compile(PLUGIN + "int main(void) { step(0); }", "app", "mpicc.mpich", "./libprofiler.so")
        result = self.check("./app")
        self.assertEqual((result.stdout, result.report["complete"]), ("profiled\n", True), result.stderr)
        self.assertEqual(result.kinds, ["mpi-buffer"])

    @needs("translator")
    def test_handle_of_the_library(self) -> None:
        program = build(PROGRAMS / "foreign_calls.c", "-D_GNU_SOURCE")
        for level, *words in (("--level=full", "libmpi.so.40"), ("--level=calls", "libmpich.so.12"),
                              ("--level=full", "libmpich.so.12", "global")):
            result = self.check(level, program, *words)
            self.assertEqual((result.stdout, result.kinds), ("ran\n", ["mpi-lifecycle"]), result.stderr)

    def test_ctypes(self) -> None:
        result = self.check("--launcher=mpiexec.openmpi --oversubscribe", "-n", "2", "--level=calls",
                            "/usr/bin/python3", self.write("roots.py", CTYPES))
        self.assertIn("mpi-collective-mismatch", result.kinds)
