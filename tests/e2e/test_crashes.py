"""Every fatal signal is explained by one finding at the program's own line, and still ends the process."""
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, Signals

from harness import RANKSAN, ROOT, EndToEnd, build, jobs, levels, needs

PROGRAMS = ROOT / "tests/e2e/programs"
WAYS = {
    "null-read": (SIGSEGV, "invalid-read", "reads 4 bytes at address 0x8"),
    "null-in-libc": (SIGSEGV, "invalid-read", "null pointer"),
    "wild-write": (SIGSEGV, "invalid-write", "0xdeadbeefdeadbeef"),
    "unmapped-read": (SIGSEGV, "invalid-read", "0x123456789a0 (not mapped)"),
    "literal": (SIGSEGV, "invalid-write", "read-only"),
    "handled": (SIGSEGV, "invalid-write", "null pointer"),
    "null-call": (SIGSEGV, "crash", "null pointer"),
    "wild-call": (SIGSEGV, "crash", "0xdeadbeefdeadbeef"),
    "misaligned": (SIGSEGV, "misaligned", "4 bytes into a 64-byte heap block"),
    "recursion": (SIGSEGV, "crash", "stack overflow"),
    "huge-frame": (SIGSEGV, "crash", "stack overflow"),
    "thread-recursion": (SIGSEGV, "crash", "stack overflow"),
    "assertion": (SIGABRT, "crash", "aborted"),
    "division": (SIGFPE, "crash", "integer was divided by zero"),
    "float": (SIGFPE, "crash", "floating-point division by zero"),
    "trap": (SIGILL, "crash", "ud2"),
    "short-file": (SIGBUS, "crash", "bus error"),
}
# Arithmetic does not trap there, and qemu misses the other two.
AARCH64_WAYS = {way: WAYS[way] for way in WAYS.keys() - {"division", "float", "wild-write", "huge-frame"}} | {
    "misaligned": (SIGBUS, *WAYS["misaligned"][1:]),
    "unmapped-read": (SIGSEGV, "invalid-read", "0x123456789a0"),
    "trap": (SIGTRAP, "crash", "brk"),
}


class Crashes(EndToEnd):
    def explains_each_way(self, level: str, ways: dict[str, tuple[Signals, str, str]]) -> None:
        source = PROGRAMS / "crashes.c"
        program = build(source, "-O0", "-D_GNU_SOURCE", "-pthread")
        comments = [line.partition(" // ")[2].split() for line in source.read_text().splitlines()]
        limited = ["prlimit", f"--stack={8 << 20}", "--core=0", str(RANKSAN)]
        for way, (signal, kind, words) in ways.items():
            result = jobs.check([f"--level={level}", program, way], self.folder, tool=limited)
            result.require(result.status == 128 + signal and result.kinds == [kind], f"{way}: status {result.status}")
            finding = result.findings[0]
            line = next(frame["line"] for frame in finding["stack"] if frame.get("file") == str(source))
            result.require(words in finding["message"] and way in comments[line - 1], f"{way}: wrong words or line")

    @needs("translator")
    def test_translated(self) -> None:
        self.explains_each_way("full", WAYS)

    @needs("aarch64")
    @needs("real-pages")
    def test_aarch64(self) -> None:
        self.explains_each_way("calls", AARCH64_WAYS)

    @needs("x86_64")
    def test_native(self) -> None:
        self.explains_each_way("calls", {**WAYS, "smashed": (SIGSEGV, "crash", "returned to 0x4141414141414141")})

    @needs("x86_64")
    def test_threads_that_trap_together_give_one_finding_and_their_own_signal(self) -> None:
        program = build(PROGRAMS / "threads_trap.f90", "-O0", "-fopenmp")
        for level in levels():
            result = self.check(level, program)
            self.assertEqual((result.status, result.kinds), (128 + SIGFPE, ["crash"]))
            self.assertEqual(result.findings[0]["stack"][0]["line"], 8)
            self.assertIn("Backtrace for this error", result.stderr)

    @needs("real-pages")
    def test_crash_inside_mpi_is_blamed_on_the_call(self) -> None:
        result = self.check("-n", "1", build(PROGRAMS / "crash_in_mpi.c", mpi="openmpi"))
        result.require(result.status != 0 and result.kinds == ["crash"], "not one crash")
        self.assertIn("MPI_Pack died of SIGSEGV", result.findings[0]["message"])
        self.assertEqual(result.findings[0]["stack"][0]["function"], "main")
