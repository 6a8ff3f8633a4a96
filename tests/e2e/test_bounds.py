"""Array bounds: generated Fortran routines, the user's terms in each format, and the compilers' own checks."""
import random
from dataclasses import dataclass
from pathlib import Path

from harness import CASES, EndToEnd, Finding, Result, build, large, needs

PROGRAMS = Path(__file__).parent / "programs"

# How an array `a` comes to be: what a module, the routine and its callee declare, and what is done before its use.
# {s} is its shape, {v} the same in variables, {d} a deferred shape, {l} its lower bounds alone, and {t} its type.
STORAGE = {
    "local": ("", "{t} :: a({s})", "", ""),
    "saved": ("", "{t}, save :: a({s})", "", ""),
    "module": ("{t} :: a({s})", "", "", ""),
    "common": ("", "{t} :: a({s}), b({s}); common /c{n}/ b, a", "", ""),
    "automatic": ("", "{t} :: a({v})", "", ""),
    "allocatable": ("", "{t}, allocatable :: a({d})", "", "allocate (a({v}))"),
    "module allocatable": ("{t}, allocatable :: a({d})", "", "", "allocate (a({v}))"),
    "pointer": ("{t}, pointer :: a({d})", "", "", "allocate (a({v}))"),
    "explicit dummy": ("", "{t} :: a({s})", "{t} :: a({v})", ""),
    "constant dummy": ("", "{t} :: a({s})", "{t} :: a({s})", ""),
    "assumed shape": ("", "{t} :: a({s})", "{t} :: a({l})", ""),
    "allocatable dummy": ("", "{t}, allocatable :: a({d})", "{t}, allocatable :: a({d})", "allocate (a({v}))"),
    "component": ("type box; integer :: id; {t} :: a({s}); integer :: more; end type", "type(box) :: o", "", ""),
    "allocatable component": ("type box; integer :: id; {t}, allocatable :: a({d}); end type; type(box) :: o", "", "",
                              "allocate (o%a({v}))"),
}


@dataclass
class Routine:
    """Reads all of one array. If `extra` is 1, one subscript goes one too far, first at `element`."""
    module: str
    text: str
    element: str


def generate(number: int, storage: str, chance: random.Random) -> Routine:
    rank = chance.randint(1, 4)
    bounds = [(lower, lower + chance.randint(1, 4)) for lower in chance.choices([1, 1, 0, -2, 5], k=rank)]
    bad, is_low, shift = chance.randrange(rank), chance.random() < 0.5, chance.choice([0, 0, 1, -1])
    fields = dict(n=number, t=chance.choice(["integer", "real", "real(8)", "complex(8)"]), d=",".join(":" * rank),
                  s=",".join(f"{lower}:{upper}" for lower, upper in bounds), l=",".join(f"{b[0]}:" for b in bounds),
                  v=",".join(f"{lower}:{upper}+zero" for lower, upper in bounds))
    in_module, local, dummy, setup = (part.format(**fields) for part in STORAGE[storage])
    name, indices = "o%a" if "component" in storage else "a", "ijkl"[:rank]
    loops = "".join(f"do {index} = {lower - shift}{'-extra' * (i == bad and is_low)}, "
                    f"{upper - shift}{'+extra' * (i == bad and not is_low)}\n"
                    for i, (index, (lower, upper)) in enumerate(zip(indices, bounds)))
    subscripts = [f"{index}+({shift})" for index in indices]
    constants = [chance.choice([subscript, str(chance.randint(*ends))]) for subscript, ends in zip(subscripts, bounds)]
    legal = f"if (extra == 0) sink = real({name}({','.join(constants)}))\n"
    walk = f"{loops}{legal}sink = real({name}({','.join(subscripts)}))\n" + "end do\n" * rank
    if chance.random() < 0.3 and storage != "assumed shape":
        walk = f"!$omp parallel num_threads(1)\n{walk}!$omp end parallel\n"
    head = f"use m{number}\ninteger :: zero, extra, i, j, k, l\nreal, volatile :: sink\n"
    body = f"call inner(a, zero, extra)\ncontains\nsubroutine inner(a, zero, extra)\n{head}{dummy}\n{walk}end\n"
    first = [bounds[i][0] if i != bad else bounds[i][0] - 1 if is_low else bounds[i][1] + 1 for i in range(rank)]
    return Routine(f"module m{number}\n{in_module}\nend\n",
                   f"subroutine r{number}(zero, extra) ! {storage}\n{head}{local}\n{setup}\n{name} = 1\n"
                   f"{body if dummy else walk}end\n", f"a({', '.join(map(str, first))}) is read")


def line_of(finding: Finding) -> int:
    return int(finding["stack"][0]["line"])


class Subscripts(EndToEnd):
    def run_seed(self, seed: int, *optimised: str) -> None:
        chance = random.Random(seed)
        routines = [generate(number, storage, chance) for number, storage in enumerate([*STORAGE] * 3)]
        calls = "".join(f"call r{number}(0, command_argument_count())\n" for number in range(len(routines)))
        self.write("modules.f90", "".join(routine.module for routine in routines))
        lines = self.write("main.f90", "".join(r.text for r in routines) + calls + "end\n").read_text().split("\n")
        for flags in (*optimised, "-O0"):
            built = self.command("gfortran", "-g", "-fopenmp", *flags.split(), "modules.f90", "main.f90", "-o", "all")
            self.assertEqual(built.status, 0, built.stderr)
            self.check("./all").require_clean()
        result = self.check("./all", "overrun")
        messages = {line_of(finding): finding["message"] for finding in result.findings}
        reads = [number for number, text in enumerate(lines, 1) if text.startswith("sink =")]
        wrong = [f"{routine.text}{messages.get(line)}" for line, routine in zip(reads, routines)
                 if routine.element not in messages.get(line, "")]
        self.assertFalse(wrong, f"seed {seed}:\n" + "\n\n".join(wrong))
        self.assertEqual(len(result.findings), len(routines), result.stderr)

    @needs("translator")
    def test_each_kind_of_array(self) -> None:
        self.run_seed(1, "-O2")

    @large
    def test_more_seeds(self) -> None:
        for seed in range(2, 6):
            self.run_seed(seed, "-O1 -no-pie -fno-pie", "-O3 -march=native -fstack-arrays")

    @large
    def test_correct_programs_at_every_level(self) -> None:
        for case in sorted((CASES / "bounds").iterdir()):
            if "expect=clean" not in case.read_text():
                continue
            for compiler in ("gcc", "clang") if case.suffix == ".c" else ("gcc",):
                for flags in ("-O0", "-O0 -no-pie -fno-pie", "-Og", "-O1", "-O2", "-Os", "-O3 -march=native"):
                    with self.subTest(case=case.name, compiler=compiler, flags=flags):
                        openmp = ["-fopenmp"] * ("!$omp" in case.read_text())
                        result = self.check(build(case, *flags.split(), *openmp, compiler=compiler))
                        # The optimiser drops stores through an anchor array, which leaves their targets undefined.
                        self.assertEqual(set(result.kinds) - {"uninit-use"}, set(), result.stderr)


@needs("translator")
class Terms(EndToEnd):
    def test_each_format_has_the_array_the_element_and_the_values(self) -> None:
        result = self.check("--html=report.html", build(PROGRAMS / "ghost_cells.f90", "-cpp"))
        subscript, automatic = result.findings
        self.assertEqual((subscript["array"], subscript["element"]), ("t(0:12, 0:9)", "t(13, 1)"))
        self.assertEqual({value["name"]: value["value"] for value in subscript["values"]},
                         {"g": "0", "i": "12", "j": "1"})
        for text in (result.stderr, (self.folder / "report.html").read_text()):
            self.assertIn("t(13, 1) is read, but dimension 1 of t(0:12, 0:9) ends at 12", text)
            self.assertIn("i = 12, j = 1", text)
        self.assertIn("past the end of an automatic array", automatic["message"])

    def test_the_checks_can_be_turned_off(self) -> None:
        result = self.check("--bounds=no", build(CASES / "bounds/unoptimised.c", "-O0"))
        result.require_clean()
        self.assertIn("--bounds=no", result.stderr)

    def test_ranks_share_their_answers(self) -> None:
        result = self.check("-n", "3", build(PROGRAMS / "ghost_cells.f90", "-cpp", "-DWITH_MPI", "-O0", mpi="mpich"))
        self.assertEqual([(finding["element"], finding["ranks"]) for finding in result.findings],
                         [("t(13, 1)", [0, 1, 2]), ("work(13)", [0, 1, 2])], result.stderr)


@needs("translator")
class Remarks(EndToEnd):
    def expect(self, result: Result, *phrases: str) -> None:
        remarks = result.report["remarks"]
        self.assertEqual((len(remarks), result.report["complete"]), (len(phrases), True), result.stderr)
        for phrase, remark in zip(phrases, remarks):
            self.assertIn(phrase, remark)
            self.assertEqual(result.stderr.count(remark), 1)

    def test_dropped_tests_name_their_function(self) -> None:
        result = self.check("--html=report.html", build(PROGRAMS / "dropped_bounds_tests.c", "-O1"))
        self.expect(result, "in very_long: the code is too long", "in interpret: there are too many pointers",
                    "in sum_of: looking up")
        self.assertEqual(result.kinds, ["invalid-read"], result.stderr)  # by the red zone
        self.assertIn("in very_long", (self.folder / "report.html").read_text())

    def with_unit(self, body: str) -> Result:
        """The program's unit is followed by one that holds `body`, and by an empty one."""
        unit = ".long 2f - 1f\n1: .short 4\n.long 0\n.byte 8\n{}\n2:\n"
        sections = ".section .note.GNU-stack\n.section .debug_info\n"
        self.write("units.s", sections + unit.format(body) + unit.format(".byte 0"))
        self.write("main.c", "long table[8], after[8];\n"
                             "int main(int n, char **v) { for (int i = 0; i < 8 + n; i++) table[i] = 1; }\n")
        self.assertEqual(self.command("gcc", "-g", "main.c", "units.s").status, 0)
        result = self.check("./a.out")
        self.assertEqual(result.kinds, ["invalid-write"], result.stderr)
        return result

    def test_huge_debug_information(self) -> None:
        self.assertIn("is huge", " ".join(self.with_unit(".zero 33 << 20").report["remarks"]))

    def test_a_damaged_unit(self) -> None:
        self.expect(self.with_unit(".byte 0x7f, 0x7f"), "is damaged")


@needs("translator")
class CompilersChecks(EndToEnd):
    def expect(self, result: Result, kind: str, words: str, function: str) -> None:
        result.require(result.kinds == [kind] and words in result.findings[0]["message"], f"expected {kind}: {words}")
        result.require(any(function in (frame["function"] or "") for frame in result.findings[0]["stack"]), "no stack")

    def test_fortran(self) -> None:
        program = build(PROGRAMS / "built_in_checks.f90", "-fcheck=all", "-ffpe-trap=zero", mpi="mpich")
        for argument, kind, words in (("read", "invalid-read", "Index '4' of dimension 1 of array 'a'"),
                                      ("write", "invalid-write", "Index '4'"), ("parse", "crash", "Bad integer"),
                                      ("divide", "crash", "floating-point")):
            with self.subTest(argument):
                self.expect(self.check("-n", "1", program, argument), kind, words, "fail")
        self.check("-n", "1", program, "quote").require_clean()

    def test_c_and_cpp(self) -> None:
        program = build(PROGRAMS / "built_in_checks.cpp", "-O1", "-fsanitize=bounds,signed-integer-overflow",
                        "-D_FORTIFY_SOURCE=2", "-fstack-protector-all", "-D_GLIBCXX_ASSERTIONS")
        for argument, kind, words in (("index", "invalid-write", "index 4 out of bounds"),
                                      ("add", "crash", "signed integer overflow"),
                                      ("print", "invalid-write", "buffer overflow detected"),
                                      ("smash", "invalid-write", "stack smashing detected"),
                                      ("vector", "invalid-read", "< this->size()")):
            with self.subTest(argument):
                self.expect(self.check("--bounds=no", program, argument), kind, words, argument)
        self.check(program, "none").require_clean()
