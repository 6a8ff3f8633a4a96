"""--baseline lists only what an earlier report lacks."""
import json
from typing import Any

from harness import EndToEnd, needs
from harness.jobs import Result

PROGRAM = """\
#include <mpi.h>
#include <stdlib.h>
void *volatile sink;
static void *make(int bytes) { return malloc(bytes); }
static void lose(void) {
  sink = make(100);
  // more leaks
  sink = 0;
}
static void overrun(int *cells, int n) {
  for (int i = 0; i <= n; i++)
    cells[i] =
        i;
  // more overruns
}
static void unset(void) {
  int *flags = malloc(8);
  if (flags[0]) sink = 0;
  free(flags);
}
int main(void) {
  int *cells = malloc(40);
  MPI_Init(0, 0);
  lose();
  overrun(cells, 10);
  unset();
  free(cells);
  MPI_Finalize();
}
"""
FIRST_FIELDS = {"kind", "severity", "ranks", "count", "message", "hint", "library", "stack", "related", "label", "rank",
                "function", "file", "line", "module", "offset", "inlined", "source", "version", "findings"}


def as_first_release(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: as_first_release(inner) for key, inner in value.items() if key in FIRST_FIELDS}
    return [as_first_release(inner) for inner in value] if isinstance(value, list) else value


class Baseline(EndToEnd):
    def run_version(self, text: str, folder: str, *options: str, flag: str = "-O0", ranks: int = 1) -> Result:
        source = self.write(f"{folder}/app.c", text)
        self.assertEqual(self.command("mpicc.mpich", "-g", "-w", flag, source, "-o", f"{folder}/app").status, 0)
        return self.check(*options, "-n", str(ranks), f"{folder}/app")

    def baselines(self) -> list[str]:
        old = self.run_version(PROGRAM, "old", "--sarif=old.sarif")
        self.assertEqual(old.kinds, ["invalid-write", "memory-leak", "uninit-use"])
        self.write("now.json", json.dumps(old.report))
        self.write("first.json", "\ufeff" + json.dumps(as_first_release(old.report), indent=1).replace("\n", "\r\n"))
        return ["--baseline=now.json", "--baseline=first.json"]

    def results(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())["runs"][0]["results"]

    @needs("translator")
    def test_it_survives_a_rebuild_elsewhere(self) -> None:
        moved = "\n\n// moved\n" + PROGRAM.replace("  ", "\t").replace("sink = make(100);", "sink=make( 100 ); // old")
        for option in self.baselines():
            result = self.run_version(moved, "new", option, "--on-error=exit", "--sarif=new.sarif", flag="-Og", ranks=2)
            result.require_clean()
            self.assertIn("no new findings on 2 ranks. The baseline knows 3 findings.", result.stderr)
        old, new = self.results("old.sarif"), self.results("new.sarif")
        self.assertEqual({each["baselineState"] for each in new}, {"unchanged"})
        self.assertEqual(*({each["fingerprints"]["ranksan/v1"] for each in run} for run in (old, new)))
        self.write("next.json", json.dumps(result.report))
        self.check("--baseline=next.json", "-n", "1", "old/app").require_clean()

    @needs("translator")
    def test_a_new_fault_beside_an_old_one_is_listed(self) -> None:
        text = PROGRAM.replace("  // more leaks", "  sink = make(200);").replace("// more overruns", "cells[n] = 0;")
        for option in self.baselines():
            result = self.run_version(text.replace("  unset();\n", "\n"), "new", option, "--sarif=new.sarif")
            lines = sorted(finding["stack"][finding["kind"] == "memory-leak"]["line"] for finding in result.findings)
            self.assertEqual((lines, result.status), ([7, 14], 66), result.stderr)
            self.assertEqual([gone["kind"] for gone in result.report["baseline"]["gone"]], ["uninit-use"])
            self.assertIn("gone: undefined value decides a branch at unset (app.c:18)", result.stderr)
            self.assertEqual([each["baselineState"] for each in self.results("new.sarif")],
                             ["new", "new", "unchanged", "unchanged", "absent"])

    @needs("translator")
    def test_a_copy_of_a_faulty_statement_is_new(self) -> None:
        text = PROGRAM.replace("static void lose(void) {\n",
                               "static void lose(void) {\n  sink = make(100);\n  sink = &sink;\n  sink = 0;\n")
        option = self.baselines()[0]
        result = self.run_version(text.replace("  // more leaks", ""), "new", option)
        self.assertEqual((result.kinds, len(result.report["baseline"]["known"])), (["memory-leak"], 3))
        swapped = self.run_version(PROGRAM.replace("make(100)", "make(10 * 10)"), "other", option)
        self.assertEqual((swapped.kinds, len(swapped.report["baseline"]["gone"])), (["memory-leak"], 1))

    def test_a_file_that_is_no_report_is_refused(self) -> None:
        for text, why in (("", "it is empty"), ("{\n,", "line 2"), ('{"runs": []}', "SARIF"), ("[]", '"findings"'),
                          ('{"version": 2, "findings": []}', '"version"'),
                          ('{"version": 1, "findings": [7]}', "finding number 1")):
            self.write("bad.json", text)
            result = self.ranksan("--baseline=bad.json", "true")
            self.assertEqual(result.status, 125)
            self.assertIn(why, result.stderr)
        self.write("good.json", '{"version": 1, "findings": []}')
        self.assertIn("the baseline", self.ranksan("--baseline=good.json", "--json=good.json", "true").stderr)
