"""Leak kinds, the heap's own cost in memory, and whether the interceptors and system-call rows are complete."""
import os
import re
from pathlib import Path

from harness import CASES, ROOT, EndToEnd, build, levels, needs


class Heap(EndToEnd):
    def setUp(self) -> None:
        super().setUp()
        self.program = build(ROOT / "tests/e2e/programs/heap_stories.c", "-O0", "-fno-builtin")

    def cost(self, level: str, story: str) -> tuple[int, int]:
        """Peak megabytes and page faults."""
        result = self.check(level, self.program, story)
        result.require_clean()
        megabytes, faults = map(int, result.stdout.split())
        return megabytes, faults

    def test_each_kind_of_leak_is_shown_on_request(self) -> None:
        expected = {"definite": "33 bytes", "indirect": "44 bytes", "possible": "22 bytes", "reachable": "11 bytes"}
        for kind, amount in expected.items():
            findings = self.check(f"--show-leak-kinds={kind}", self.program, "kinds").findings
            self.assertEqual([amount in finding["message"] for finding in findings], [True], kind)
        self.check("--leak-check=no", self.program, "kinds").require_clean()

    def test_what_run_time_libraries_keep_is_not_listed(self) -> None:
        program = build(CASES / "heap/fortran_main_keeps_its_arrays.f90", "-O0", "-fopenmp")
        self.assertEqual(len(self.check("--show-leak-kinds=all", program).findings), 2)
        self.check("--show-leak-kinds=all", build(CASES / "heap/clean_operators.cpp", "-std=c++17")).require_clean()

    def test_a_fortran_main_program_keeps_its_arrays_with_a_static_library_too(self) -> None:
        for optimisation in ("-O0", "-O2"):
            source = CASES / "heap/fortran_main_keeps_its_arrays.f90"
            shared, static = (self.check(build(source, optimisation, "-fopenmp", linking)).findings
                              for linking in ("-shared-libgcc", "-static-libgfortran"))
            self.assertEqual([finding["message"] for finding in static], [finding["message"] for finding in shared])

    def test_an_inlined_routine_leaks_whether_the_main_program_returns_or_stops(self) -> None:
        program = build(CASES / "heap/fortran_routines_inlined_into_main.f90", "-O2")
        self.assertEqual([len(self.check(program, *stop).findings) for stop in ((), ("stop",))], [2, 2])

    def test_only_the_result_that_a_subroutine_loses_is_a_leak(self) -> None:
        findings = self.check(build(CASES / "heap/fortran_results_kept_by_main.f90", "-O2", "-fno-inline")).findings
        self.assertEqual(["makers::lose" in str(finding["stack"]) for finding in findings], [True])

    def test_what_an_interpreter_loses_is_not_reported(self) -> None:
        self.check("perl", "-e", "print 1").require_clean()

    def test_memory_stays_in_proportion(self) -> None:
        native = int(self.command(self.program, "list").stdout.split()[0])
        for level in levels():
            self.assertLess(self.cost(level, "list")[0], 2.3 * native + 100)
            self.assertLess(self.cost(level, "untouched")[0], 100)

    def test_freeing_and_reusing_blocks_that_are_hardly_touched_costs_little(self) -> None:
        for level in levels():
            self.assertLess(self.cost(level, "thin")[0], 150)  # of 1,000 allocated
        self.assertEqual(self.check(self.program, "thin-faults").kinds, ["invalid-read", "uninit-use"])

    def test_a_large_block_in_a_loop_keeps_its_pages(self) -> None:
        pages_written = 300 * 1024
        for level in levels():
            self.assertLess(self.cost(level, "loop")[1], pages_written / 10)

    def test_the_environment_can_ask_to_keep_pages(self) -> None:
        program = build(CASES / "heap/clean_pinned_page_kept_by_mallopt.c", "-O0", "-D_GNU_SOURCE")
        for level, name, value in zip(levels(), ("MALLOC_TRIM_THRESHOLD_", "GLIBC_TUNABLES"),
                                      ("-1", "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0xffffffffff")):
            self.check(level, program, "set", env={name: value}).require_clean()
        self.assertEqual(self.check(program, "unset").status, 1)

    def test_the_profile_is_that_of_the_peak(self) -> None:
        self.check("--html=report.html", self.program, "peak").require_clean()
        sites = re.findall(r'<td><meter max="\d+" value="(\d+)"', (self.folder / "report.html").read_text())
        self.assertEqual([int(size) for size in sites if int(size) > 100000], [3 << 20, 1 << 20])

    @needs("translator")
    def test_an_undescribed_request_is_neither_a_finding_nor_clean(self) -> None:
        result = self.check(self.program, "request")
        self.assertEqual((result.kinds, result.report["complete"]), ([], False))
        self.assertIn("shmctl", result.stderr)

    @needs("translator")
    def test_a_polled_io_uring_is_a_gap_only_if_it_is_used(self) -> None:
        program = build(ROOT / "tests/e2e/programs/polled_ring.c", "-luring")
        if self.command(program).status:
            self.skipTest("io_uring is not allowed here")
        complete = [self.check(program, *words.split()).report["complete"] for words in ("", "use", "use keep")]
        self.assertEqual(complete, [True, False, False])

    def test_blocks_from_mkl_malloc_are_checked_whether_it_is_linked_or_opened(self) -> None:
        source = ROOT / "tests/e2e/programs/pooling_mkl.c"
        library = str(build(source, "-DLIBRARY", "-shared", "-fPIC"))
        plug_in = build(source, "-shared", "-fPIC", "-w", library)
        lookup = f'dlsym(dlopen("{plug_in}", RTLD_NOW), "main")'
        host = self.write("host.c", f"#include <dlfcn.h>\nint main() {{ ((int (*)()){lookup})(); }}")
        for level, program in zip(levels(), (build(host), build(source, "-w", library))):
            self.assertEqual(self.check(level, program).kinds, ["invalid-write", "mismatched-free"])

    def test_other_allocators_and_limits_at_the_calls_level(self) -> None:
        program = build(CASES / "heap/jemalloc_calls.c", "-O0", "-ljemalloc")
        self.assertEqual(sorted(self.check("--level=calls", program).kinds), ["invalid-free", "invalid-write"])
        program = build(CASES / "heap/clean_own_memory_limit.c", "-O0", "-pthread")
        self.check("--level=calls", program, "native").require_clean()

    def test_cases_at_the_calls_level(self) -> None:
        for name, count in (("wrong_releases.cpp", 13), ("leaks.cpp", 6), ("clean_replaced_operators.cpp", 0)):
            program = build(CASES / "heap" / name, "-O0", "-w", "-pthread")
            self.assertEqual(len(self.check("--level=calls", program).findings), count, name)


class Coverage(EndToEnd):
    def test_every_routine_that_libc_selects_by_processor_has_a_stand_in(self) -> None:
        libc = self.command("gcc", "-print-file-name=libc.so.6").stdout.strip()
        names_at: dict[str, set[str]] = {}
        for address, name in re.findall(r"(\w+) i (\w+)", self.command("nm", "-D", libc).stdout):
            names_at.setdefault(address, set()).add(name)
        listing = self.ranksan("true", env={"RANKSAN_DEBUG": "interceptors"}).stderr
        covered = set(re.findall(r"interceptor: (\w+)", listing))
        same_code = {"memcpy", "__memcpy_chk"}  # as memmove and __memmove_chk
        not_strings = {"time", "gettimeofday"}
        self.assertGreater(len(names_at), 30)
        self.assertEqual([names for names in names_at.values() if not names & (covered | same_code | not_strings)], [])

    def test_every_system_call_of_the_kernel_headers_has_a_row(self) -> None:
        macros = self.command("gcc", "-E", "-dM", self.write("calls.c", "#include <asm/unistd.h>\n")).stdout
        numbers = dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))
        files = ("process/effects/table.c", f"arch/{os.uname().machine}/process/syscall_table.c")
        table = "".join(Path(ROOT, "src/runtime", file).read_text() for file in files)
        rows = set(re.findall(r"\b(?:CALL|BARE|FORMS)\((\w+)", table))
        rows |= {prefix + name for name in re.findall(r"THREE\((\w+)", table) for prefix in ("", "l", "f")}
        rows |= {name for number, name in re.findall(r"NUMBERED\w*\((\d+), (\w+)", table)
                 if numbers.get(name) == number}
        self.assertGreater(len(numbers), 300)
        self.assertEqual(set(numbers) - rows, set())
