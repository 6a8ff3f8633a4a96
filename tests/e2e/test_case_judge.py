"""The judge of tests/cases must reject each way in which a report can be wrong."""
from harness import EndToEnd, Finding, Result
from harness.cases import Case

SOURCE = """// check: ranks=0 expect=invalid-read|invalid-write,invalid-free {keys}
first();  // <- here
second(); // <- here: invalid-free "twice"
correct();
"""


def finding(kind: str, line: int, message: str = "freed twice", file: str = "/src/case.c") -> Finding:
    return {"kind": kind, "severity": "error", "message": message, "stack": [{"file": file, "line": line}]}


READ, FREE = finding("invalid-read", 2), finding("invalid-free", 3)


class Judge(EndToEnd):
    def judge(self, source: str, findings: list[Finding], status: int = 66, complete: bool = True) -> None:
        gaps = [] if complete else [{"reason": "an unknown system call"}]
        report = {"findings": findings, "complete": complete, "incomplete": gaps}
        Case(self.write("case.c", source)).judge(Result(status, "", "", report))

    def test_faulty_case(self) -> None:
        source = SOURCE.format(keys="")
        self.judge(source, [READ, FREE])
        for complaint, findings in [
            ("missed invalid-free", [READ]),
            ("unexpected overlap", [READ, FREE, finding("overlap", 2)]),
            ("unmarked invalid-read", [READ, FREE, finding("invalid-read", 4)]),
            ("unmarked invalid-read", [READ, FREE, finding("invalid-read", 2, file="library.c")]),
            (r"marks at lines \[3\]", [READ, finding("invalid-free", 2)]),
            (r"marks at lines \[3\]", [READ, finding("invalid-free", 3, message="wild")]),
        ]:
            self.assertRaisesRegex(AssertionError, complaint, self.judge, source, findings)
        self.assertRaisesRegex(AssertionError, "exit status is 0", self.judge, source, [READ, FREE], 0)
        self.assertRaisesRegex(AssertionError, "incomplete", self.judge, source, [READ, FREE], 66, False)

    def test_alternative_marks(self) -> None:
        self.judge(SOURCE.format(keys="lines=any"), [READ, finding("invalid-free", 2)])

    def test_clean_case(self) -> None:
        source = "// check: ranks=0 expect=clean\n"
        self.judge(source, [], 0)
        self.assertRaisesRegex(AssertionError, "false alarm", self.judge, source, [READ], 0)
        self.assertRaisesRegex(AssertionError, "exit status 1", self.judge, source, [], 1)
        self.assertRaisesRegex(AssertionError, "incomplete", self.judge, source, [], 0, False)
