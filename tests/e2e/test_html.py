"""The HTML page serves a large report. test_formats.py has what it shares with the other formats."""
import re

from harness import EndToEnd, large

from .browser import Browser

RING = """\
#include <mpi.h>
int main(void) {
  int rank, ranks, value;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Recv(&value, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
"""

GROWING = """\
#include <stdlib.h>
#include <unistd.h>
void *kept[8];
int main(void) {
  for (int i = 0; i < 8; i++) kept[i] = malloc(1 << 20), usleep(15000);
}
"""

SHOWN = "document.querySelector('output').value"


class Html(EndToEnd):
    def page(self) -> str:
        return (self.folder / "report.html").read_text()

    def many_findings(self) -> None:
        faults = ["cells[2] = 0;", "sink = cells[-1];", "cells = 0;"]
        for file in range(20):
            self.write(f"part {file}.c", "#include <stdlib.h>\nextern volatile int sink;\n" + "".join(
                f"void step_{file}_{n}(void) {{\n  int *cells = calloc(2, 4);\n  {faults[n % 3]}\n  free(cells);\n}}\n"
                for n in range(15)))
        calls = "".join(f"  step_{file}_{n}();\n" for file in range(20) for n in range(15))
        self.write("main.c", f"volatile int sink;\nint main(void) {{\n{calls}}}\n")
        self.command("gcc", "-g", "-w", "-std=gnu99", *self.folder.glob("*.c"), "-o", "app")
        self.assertEqual(len(self.check("--html=report.html", "./app").findings), 300)

    def test_a_long_cycle_is_whole(self) -> None:
        self.command("mpicc.mpich", "-g", self.write("ring.c", RING), "-o", "ring")
        result = self.check("--html=report.html", "-n", "18", "./ring")
        self.assertEqual([finding["ranks"] for finding in result.findings], [list(range(18))], result.stderr)
        arrows = dict(re.findall(r'data-from="(-?\d+)" data-to="(-?\d+)"', self.page()))
        self.assertEqual((len(arrows), set(arrows)), (9, set(arrows.values())))
        self.assertIn("stands for 10 ranks", self.page())
        self.assertEqual(self.page().count("<mark>"), 1)
        self.assertIn("The job was ended by", self.page())

    def test_a_clean_run_has_a_verdict_and_a_plot(self) -> None:
        self.command("gcc", "-g", self.write("grow.c", GROWING), "-o", "grow")
        self.check("--html=report.html", "./grow").require_clean()
        self.assertIn("<h1>No findings; the check was complete</h1>", self.page())
        points = re.findall(r'<polyline[^>]* points="([^"]*)"', self.page())[0].split()
        heights = [int(point.split(",")[1]) for point in points]
        self.assertEqual(heights, sorted(heights, reverse=True))
        self.assertGreaterEqual(len(set(heights)), 8)

    @large
    def test_the_address_holds_the_view(self) -> None:
        self.many_findings()
        browser = Browser(self.folder / "profile")
        self.addCleanup(browser.close)
        browser.open(self.folder / "report.html")
        browser.await_value(SHOWN, "300 of 300 findings shown")
        browser.value("[...document.querySelectorAll('nav a')].find(link => link.text == '100 memory-leak').click()")
        browser.await_value(SHOWN, "100 of 300 findings shown")
        browser.value("document.querySelector('[name=q]').focus()")
        for piece in ("STEP_1", "2_"):
            browser.ask("Input.insertText", text=piece)
        browser.await_value(SHOWN, "5 of 300 findings shown")
        browser.value("window.stale = true")
        browser.ask("Page.reload")
        browser.await_value(f"[window.stale, {SHOWN}, document.querySelector('[name=q]').value]",
                            [None, "5 of 300 findings shown", "STEP_12_"])
        browser.value("history.back()")
        browser.await_value(SHOWN, "100 of 300 findings shown")
        browser.open(self.folder / "report.html", "file=part%207.c")
        browser.await_value(SHOWN, "15 of 300 findings shown")
        browser.value("document.querySelector('article:not([hidden]) summary a').click()")
        browser.await_value("document.querySelector('article:target').firstChild.open", True)
        browser.ask("Emulation.setDeviceMetricsOverride", width=375, height=700, deviceScaleFactor=1, mobile=False)
        browser.value("document.querySelectorAll('details').forEach(part => part.open = true)")
        browser.await_value("document.documentElement.scrollWidth <= innerWidth", True)
