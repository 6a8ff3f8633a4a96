"""Suppression files hide findings, whoever wrote them."""
import re
from pathlib import Path

from harness import EndToEnd, build, needs

PROGRAMS = Path(__file__).parent / "programs"
SHIPPED = ["/usr/share/openmpi/openmpi-valgrind.supp", "/usr/lib/valgrind/python3.supp",
           "/usr/libexec/valgrind/default.supp"]
MEMORY_FAULTS = r"""
#include <cstdlib>
#include <cstring>
#include <unistd.h>
static inline __attribute__((always_inline)) int peek(volatile int *p) { return p[1]; }
namespace mesh { void lose() { new int[3]; realloc(nullptr, 7); void *p; posix_memalign(&p, 64, 9); p = nullptr; } }
int main(int argc, char **) {
  int *block = (int *)malloc(4), ends[2];
  char text[8] = "abcdefg";
  mesh::lose();
  ends[0] = peek(block);
  pipe(ends);
  write(ends[1], block, 4);
  if (*(volatile char *)malloc(1)) close(ends[0]);
  strncpy(text + argc, text, 4 + argc);
  delete block;
  return strlen((char *)block) > 100;
}
"""


def entries(text: str) -> list[str]:
    return re.findall(r"^\{\n.*?^\}\n", text, re.M | re.S)


class Suppressions(EndToEnd):
    def test_generated_entries_read_back(self) -> None:
        job = ["-n", "2", str(build(PROGRAMS / "showcase.c", mpi="mpich")), "leak,free,buffer"]
        first = self.check("--gen-suppressions=all", *job)
        self.assertEqual(first.kinds, ["invalid-free", "memory-leak", "mpi-buffer"], first.stderr)
        self.write("all.supp", "".join(entries(first.stderr)))
        self.check("--suppressions=all.supp", *job).require_clean()
        self.write("mpi.supp", "{\nedge\nRanksan:mpi-buffer\nfun:MPI_Send\nfun:send_too_much\n}\n")
        self.assertEqual(self.check("--suppressions=mpi.supp", *job).kinds, ["invalid-free", "memory-leak"])

    @needs("translator")
    def test_entries_that_valgrind_generates(self) -> None:
        program = build(self.write("faults.cpp", MEMORY_FAULTS), "-w", "-fno-builtin")
        self.assertEqual(set(self.check(program).kinds),
                         {"invalid-read", "uninit-use", "overlap", "mismatched-free", "memory-leak"})
        valgrind = self.command("valgrind", "-q", "--leak-check=full", "--gen-suppressions=all", program)
        self.write("valgrind.supp", "".join(entries(valgrind.stderr)))
        self.check("--suppressions=valgrind.supp", program).require_clean()

    def test_files_that_packages_ship_hide_nothing_of_ours(self) -> None:
        options = [f"--suppressions={path}" for path in SHIPPED if Path(path).exists()]
        self.assertTrue(options)
        self.assertEqual(self.check(*options, build(PROGRAMS / "named.cpp")).kinds, ["invalid-free"])

    def test_bad_line_is_named(self) -> None:
        self.write("bad.supp", "{\n  name\n  Memcheck:Leak\n  function:main\n}\n")
        result = self.ranksan("--suppressions=bad.supp", "true")
        self.assertEqual(result.status, 125)
        self.assertIn("bad.supp:4: ", result.stderr)
