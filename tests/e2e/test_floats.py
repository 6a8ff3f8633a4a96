"""NaNs in code that other compilers' options give, from Python, and with the check turned off."""
from harness import CASES, EndToEnd, build, needs
from harness.cases import Case

OPERATIONS = CASES / "floats/operations.c"


@needs("translator")
class Floats(EndToEnd):
    def judge(self, *flags: str, compiler: str) -> None:
        result = self.check(build(OPERATIONS, *flags, compiler=compiler))
        case = Case(OPERATIONS)
        case.judge(result)
        self.assertEqual(len(result.findings), len(case.marks))

    def test_unoptimised(self) -> None:
        self.judge("-O0", compiler="gcc")

    def test_vectorised(self) -> None:
        for compiler in "gcc", "clang":
            self.judge("-O3", "-march=native", "-fno-trapping-math", compiler=compiler)

    def test_the_summary_says_that_the_check_was_off(self) -> None:
        result = self.check("--float-errors=no", build(OPERATIONS, "-O0"))
        self.assertEqual((result.status, result.kinds), (0, []))
        self.assertIn("With --float-errors=no, NaNs are not checked.", result.stderr)

    def test_ways_through_a_window(self) -> None:
        source = CASES / "floats/windows.c"
        for way in "before", "copied", "stored", "shared":
            with self.subTest(way=way):
                Case(source).judge(self.check("-n", "2", build(source, "-O1", mpi="mpich"), way))

    def test_numpy(self) -> None:
        script = self.write("means.py", """import numpy
zeros = numpy.zeros(100)
ratios = zeros / zeros
print(numpy.nansum(ratios), numpy.nanmedian(numpy.append(ratios, 1)), numpy.nan_to_num(ratios))
print(numpy.full(3, numpy.nan))
print(numpy.full(3, numpy.inf) - numpy.inf)
print(numpy.sqrt(zeros - 2).sum())
""")
        result = self.check("/usr/bin/python3", script)
        self.assertEqual([finding["message"].partition(": ")[2].partition(" gives")[0] for finding in result.findings],
                         ["inf - inf", "sqrt(-2)"])
