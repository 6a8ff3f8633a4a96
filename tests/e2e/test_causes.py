"""One cause gives one finding, in the source's own words."""
import re

from harness import EndToEnd, needs
from harness.jobs import Result

MEMORY = """\
#include <cstdlib>
#include <vector>
volatile int sink;
template <typename T> struct Field {
  T *cells = (T *)malloc(8 * sizeof(T));
  void test(const std::vector<T> &, int i) const {
    if (cells[i] > 0) sink = 1;
    if (cells[i] > 1) sink = 2;
    if (cells[i] > 2) sink = 3;
    if (cells[i] > 3) sink = 4;
    if (cells[i] > 4) sink = 5;
    if (cells[i] > 5) sink = 6;
  }
};
void sweep(double *a, double *b, int n) {
  for (int i = 0; i <= n; i++) {
    double left = a[i];
    b[i] = left;
  }
  a[-1] = 0;
}
int main() {
  Field<double> one;
  Field<double> other;
  one.test({}, 1);
  other.test({}, 1);
  double *a = (double *)calloc(4, 8), *b = (double *)calloc(4, 8);
  sweep(a, b, 4);
  free(one.cells), free(other.cells), free(a), free(b);
}
"""

NO_RETURN = """\
#include <vector>
[[gnu::noinline]] bool limit(std::vector<double> &rates) {
  for (double &rate : rates)
    if (rate > 2) rate = 2;
}
int main() {
  std::vector<double> rates;
  for (int i = 0; i < 5; i++) rates.push_back(i);
  limit(rates);
}
"""

SKIPPED = """\
#include <mpi.h>
int main(void) {
  int rank, steps = 1;
  float sum = 1, most = 1;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank) MPI_Allreduce(MPI_IN_PLACE, &steps, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Finalize();
}
"""

HELPERS = """\
#include <mpi.h>
#include <stdlib.h>
volatile int sink;
void *xmalloc(int bytes) { return malloc(bytes); }
void forget(void) {
  int *cells = xmalloc(8);
}
int *make(void) {
  int *cells = xmalloc(16);
  return cells;
}
int main(void) {
  MPI_Request requests[2];
  static int left, right;
  MPI_Init(0, 0);
  MPI_Irecv(&left, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
  MPI_Irecv(&right, 1, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[1]);
  for (int tag = 0; tag < 2; tag++) MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
  sink = left;
  sink = right;
  int *small = calloc(2, 4);
  MPI_Bcast(small, 3, MPI_INT, 0, MPI_COMM_SELF);
  sink = small[2];
  free(small);
  sink = small[0];
  free(small);
  forget();
  forget();
  make();
  make();
  MPI_Finalize();
}
"""

FIXED_FORM = """\
      program fixed
      include 'mpif.h'
      integer ierr, cells(2)
      call MPI_Init(ierr)
      call MPI_Bcast(cells, 2,
c        the root
     $               MPI_INTEGER, 7,
     $               MPI_COMM_WORLD, ierr)
      call MPI_Finalize(ierr)
      end
"""

CONTAINED = """\
program host
  integer, allocatable :: cells(:)
  allocate (cells(4))
  call sweep()
  deallocate (cells)
contains
  ! more
  subroutine sweep()
    integer :: i
    !$omp parallel do num_threads(2)
    do i = 1, 2
      cells(4 + i) = &  ! too far
        & i
    end do
  end subroutine
end program
"""

ARGUMENTS = """\
subroutine smooth(field, n)
  real :: field(n, n)
  print *, field(n, n) > 0
end subroutine
program arguments
  real, allocatable :: field(:, :), unset(:)
  allocate (field(1, 1), source=0.0)
  allocate (unset(4))
  call smooth(field, 40)
  open (10, file='out', form='unformatted')
  write (10) field
  write (10) unset
  write (10) field
  close (10)
  deallocate (field, unset)
end program
"""

WILDCARDS = """\
#include <mpi.h>
int main(void) {
  int size = 1;
  float data = 2;
  MPI_Request sent[2];
  MPI_Init(0, 0);
  MPI_Isend(&size, 1, MPI_INT, 0, 0, MPI_COMM_SELF, sent);
  MPI_Isend(&data, 1, MPI_FLOAT, 0, 0, MPI_COMM_SELF, sent + 1);
  MPI_Recv(&(float){0}, 1, MPI_FLOAT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Recv(&(int){0}, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Waitall(2, sent, MPI_STATUSES_IGNORE);
  MPI_Finalize();
}
"""

CHAINS = """\
#include <stdio.h>
#include <stdlib.h>
volatile double zero;
void clear(double *pair) {
  pair[0] = 0;
  pair[1] = 0;
}
void show(void) {
  double ratio = zero / zero;
  printf("%f\\n", ratio);
  printf("%d\\n", (int)ratio);
}
int main(void) {
  int *ids = malloc(4 * sizeof *ids);
  double *pairs = malloc(8 * sizeof *pairs);
  for (int i = 0; i <= 4; i++) {
    ids[i] = 0;
    clear(pairs + 2 * i);
  }
  show();
  free(ids);
  free(ids);
  pairs = 0;
}
"""


class Causes(EndToEnd):
    def built(self, name: str, text: str, *compiler: str) -> str:
        result = self.command(*compiler, "-g", "-w", self.write(name, text), "-o", "app")
        self.assertEqual(result.status, 0, result.stderr)
        return "./app"

    def places(self, result: Result) -> list[list[int]]:
        return [[each["stack"][0]["line"] for each in (finding, *finding["consequences"])]
                for finding in result.findings]

    @needs("translator")
    def test_origins_and_loops(self) -> None:
        result = self.check(self.built("a.cpp", MEMORY, "g++"))
        self.assertEqual(self.places(result), [[7, 8, 9, 10, 11, 12], [7, 8, 9, 10, 11, 12], [17, 18], [20]])
        self.assertRegex(result.stderr, r"^error.*\n  the value comes from a heap block allocated\n"
                                        r"    at Field::Field \(a.cpp:[45]\)")
        self.assertIn("    at Field::test (a.cpp:7) ", result.stderr)
        self.assertIn("and 2 more places with this cause", result.stderr)
        self.assertIn("4 errors", result.stderr)

    @needs("translator")
    def test_a_callee_a_nan_and_a_wrong_pointer(self) -> None:
        result = self.check(self.built("a.c", CHAINS, "gcc"))
        self.assertEqual([(finding["kind"], len(finding["consequences"])) for finding in result.findings],
                         [("invalid-write", 2), ("invalid-float", 1), ("invalid-free", 1)], result.stderr)
        self.assertIn("ranksan: 3 errors.", result.stderr)

    def test_a_missing_return(self) -> None:
        result = self.check(self.built("a.cpp", NO_RETURN, "g++", "-O2"))
        self.assertEqual(result.kinds, ["invalid-read"], result.stderr)
        self.assertIn("limit has a result, but can end without a return", result.findings[0]["message"])

    def test_a_skipped_collective(self) -> None:
        result = self.check("-n", "2", self.built("a.c", SKIPPED, "mpicc.mpich"))
        self.assertEqual(result.kinds, ["mpi-collective-mismatch"], result.stderr)
        self.assertRegex(result.findings[0]["message"], r"skipped, since (?=.*rank 1 .*a.c:8)(?=.*rank 0 .*a.c:9)")
        self.assertRegex(result.stderr, r"last together\n    at main \(a.c:7\)")

    def test_a_statement_in_fixed_form(self) -> None:
        result = self.check("-n", "1", self.built("a.f", FIXED_FORM, "mpif90.mpich"))
        self.assertIn("call MPI_Bcast(cells, 2, MPI_INTEGER, 7, MPI_COMM_WORLD, ierr)\n", result.stderr)

    @needs("translator")
    def test_a_region_in_a_contained_procedure(self) -> None:
        result = self.check("--gen-suppressions=all", self.built("a.f90", CONTAINED, "gfortran", "-fopenmp"))
        self.assertEqual(result.kinds, ["invalid-write"], result.stderr)
        self.assertRegex(result.stderr, r"at sweep \(a.f90:1[23]\) +cells\(4 \+ i\) = i\n")
        self.assertNotRegex(result.stderr, "_omp_fn|GOMP")
        self.write("new.supp", "".join(re.findall(r"^{\n.*?^}\n", result.stderr, re.S | re.M)))
        self.write("old.supp", "{\n old\n Ranksan:invalid-write\n fun:sweep.14._omp_fn.0\n}\n")
        self.built("a.f90", CONTAINED.replace("  ! more", "  subroutine other()\n  end subroutine")
                   .replace("call sweep()", "call other(); call sweep()"), "gfortran", "-fopenmp")
        for name in ("new", "old"):
            self.check(f"--suppressions={name}.supp", "./app").require_clean()

    @needs("translator")
    def test_a_small_argument_and_buffered_output(self) -> None:
        result = self.check(self.built("a.f90", ARGUMENTS, "gfortran"))
        self.assertEqual(result.kinds, ["invalid-read", "uninit-use"], result.stderr)
        self.assertRegex(result.stderr, r"(?s)4-byte heap block; that is field\(40, 40\).*allocated\n[^\n]*a.f90:7")
        self.assertRegex(result.stderr, r"this output holds undefined bytes\n    at arguments \(a.f90:12\)")

    def test_wildcards_that_take_each_others_messages(self) -> None:
        result = self.check("-n", "1", self.built("a.c", WILDCARDS, "mpicc.mpich"))
        self.assertEqual(self.places(result), [[9, 10]], result.stderr)
        self.assertIn("name the source", result.findings[0]["hint"])

    def test_a_stripped_program_gets_advice(self) -> None:
        result = self.check(self.built("a.cpp", MEMORY, "g++", "-s"))
        self.assertEqual(result.stderr.count("app has no symbols: build it with -g"), 1, result.stderr)

    @needs("translator")
    def test_helpers_and_requests(self) -> None:
        result = self.check("-n", "1", self.built("a.c", HELPERS, "mpicc.mpich"))
        self.assertEqual([(finding["kind"], len(finding["consequences"])) for finding in result.findings[:3]],
                         [("mpi-buffer-in-use", 3), ("mpi-buffer", 1), ("invalid-read", 1)], result.stderr)
        self.assertEqual(sorted(len(leak["consequences"]) for leak in result.findings[3:]), [0, 0, 1], result.stderr)
        self.assertRegex(result.stderr, r"at forget \(a.c:6\), through xmalloc \(a.c:4\) +int \*cells = xmalloc")

    @needs("translator")
    def test_a_nan_joins_the_overrun_that_fed_it(self) -> None:
        text = ("#include <stdio.h>\n#include <stdlib.h>\nint main(void) {\n  double *a = calloc(2, 8);\n"
                '  double beyond = a[2] * 0;\n  printf("%f\\n", beyond / beyond);\n  free(a);\n}\n')
        result = self.check(self.built("a.c", text, "gcc"))
        self.assertEqual([(finding["kind"], [each["kind"] for each in finding["consequences"]])
                          for finding in result.findings], [("invalid-read", ["invalid-float"])], result.stderr)
