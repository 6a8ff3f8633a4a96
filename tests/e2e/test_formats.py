"""SARIF, Valgrind's XML, the HTML page and CTest all show the findings of the JSON report."""
import json
import os
import re
import sys
import unittest
import urllib.parse
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from harness import RANKSAN, EndToEnd, build, large, launcher
from harness.jobs import Result

SHOWCASE = Path(__file__).parent / "programs/showcase.c"
OUTPUTS = ["--sarif=report.sarif", "--xml-file=report.xml", "--html=report.html"]
MARKUP = "</script><img src=x onerror=\"document.title='owned'\">]]>&amp;"
HOSTILE = os.fsdecode(MARKUP.encode() + b"\x1b[2J\xff\xef\xbf\xbf%41#{0}")
SHOWN = MARKUP + "\\x1b[2J\\xff"


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict[str, str | None]]] = []
        self.text = ""
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data: str) -> None:
        self.text += data

    def all(self, tag: str, kind: str | None = None) -> list[dict[str, str | None]]:
        return [found for name, found in self.elements if name == tag and kind in (None, found.get("class"))]


class Formats(EndToEnd):
    def showcase(self, faults: str) -> Result:
        (self.folder / ".git").mkdir(exist_ok=True)
        source = self.write("src dir/showcase.c", SHOWCASE.read_text())
        self.assertEqual(self.command("mpicc.mpich", "-g", source, "-o", "showcase").status, 0)
        return self.check(*OUTPUTS, "-n", "2", "./showcase", faults)

    def hostile(self) -> Path:
        source = self.write(f"{HOSTILE}.c", "void *malloc(unsigned long); void free(void *);\n"
                            f"void twice(void *p) {{ free(p); free(p); }} // {HOSTILE}\n"
                            "int main(void) { twice(malloc(1)); }\n")
        self.assertEqual(self.command("gcc", "-g", source, "-o", "program").status, 0)
        self.command("objcopy", "--redefine-sym", "twice=<b>&\"", "program")
        self.assertEqual(self.check(*OUTPUTS, "./program", HOSTILE).kinds, ["invalid-free"])
        return source

    def sarif(self) -> Any:
        return json.loads((self.folder / "report.sarif").read_text())["runs"][0]

    def xml(self) -> ElementTree.Element:
        return ElementTree.parse(self.folder / "report.xml").getroot()

    def html(self) -> Page:
        return Page((self.folder / "report.html").read_text())

    def in_browser(self, fragment: str = "") -> Page:
        result = self.command("chromium", "--headless", "--no-sandbox", "--disable-background-networking",
                              "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.folder}/profile",
                              "--dump-dom", f"{(self.folder / 'report.html').as_uri()}#{fragment}")
        return Page(result.stdout)

    def test_each_format_has_the_findings(self) -> None:
        findings = self.showcase("leak,free,buffer").findings
        lines = {finding["kind"]: finding["stack"][0]["line"] for finding in findings}
        self.assertEqual(lines, {"memory-leak": 7, "invalid-free": 15, "mpi-buffer": 20})

        run = self.sarif()
        self.assertTrue(run["invocations"][0]["executionSuccessful"])
        self.assertEqual(len(run["results"]), 3)
        for result in run["results"]:
            place = result["locations"][0]["physicalLocation"]
            self.assertEqual(place["artifactLocation"], {"uri": "src%20dir/showcase.c", "uriBaseId": "SRCROOT"})
            self.assertEqual(place["region"]["startLine"], lines[result["ruleId"]])
            self.assertEqual(run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"], result["ruleId"])

        root = self.xml()
        self.assertEqual([child.tag for child in root],
                         "protocolversion protocoltool preamble pid ppid tool args status error error status error "
                         "errorcounts suppcounts".split())
        self.assertEqual({error.findtext("kind"): error.findtext("stack/frame/line") for error in root.iter("error")},
                         {"Leak_DefinitelyLost": "7", "InvalidFree": "15", "ClientCheck": "20"})
        self.assertIn(root.findtext("error/xwhat/leakedbytes"), ("4000", "8000"))

        page = self.html()
        self.assertEqual({article["data-kind"]: article["data-ranks"] for article in page.all("article")},
                         {"memory-leak": "0-1", "invalid-free": "0-0", "mpi-buffer": "1-1"})
        self.assertEqual(len(page.all("details", "heap")), 2)
        for text in ("int *edge = calloc(10, 1);", "heap block of 10 bytes", "bytes 0 to 11"):
            self.assertIn(text, page.text)

    def test_heap_table_has_the_largest_sites(self) -> None:
        small = "".join(f"  kept[{site}] = malloc(100000);\n" for site in range(100))
        self.write("sites.c", "#include <stdlib.h>\nvoid *kept[102];\nvoid *large(void) { return malloc(25000000); }\n"
                   f"int main(void) {{\n{small}  kept[100] = large();\n  kept[101] = large();\n}}\n")
        self.command("gcc", "-g", "sites.c", "-o", "sites")
        self.ranksan("--html=sites.html", "./sites")
        rows = [row.split("</td><td>")[1:] for row in (self.folder / "sites.html").read_text().split("<tr><td>")[1:]]
        self.assertEqual((len(rows), rows[0][:2], rows[-1][0]), (65, ["48 MB", "2"], "3.5 MB"))
        self.assertIn("sites.c:3", rows[0][2])
        self.assertNotIn("main", rows[0][2])

    def test_sarif_address_has_its_module_as_parent(self) -> None:
        self.write("bare.c", "#include <stdlib.h>\nint main(void) { char *p = malloc(1); free(p); free(p); }\n")
        self.command("gcc", "-w", "bare.c", "-o", "bare")
        self.ranksan("--sarif=bare.sarif", "./bare")
        run = json.loads((self.folder / "bare.sarif").read_text())["runs"][0]
        address = run["results"][0]["locations"][0]["physicalLocation"]["address"]
        self.assertEqual(run["addresses"][address["parentIndex"]]["name"], str(self.folder / "bare"))
        self.assertGreater(address["relativeAddress"], 0)

    def test_deadlock_is_drawn_and_no_format_looks_complete(self) -> None:
        self.assertEqual(self.showcase("deadlock").kinds, ["mpi-deadlock"])
        arrows = {(arrow["data-from"], arrow["data-to"]) for arrow in self.html().all("path", "wait")}
        self.assertEqual(arrows, {("0", "1"), ("1", "0")})
        self.assertTrue(self.html().all("p", "gap"))
        self.assertFalse(self.sarif()["invocations"][0]["executionSuccessful"])
        self.assertTrue(any("incomplete" in (what.text or "") for what in self.xml().iter("what")))

    def test_hostile_text_stays_text(self) -> None:
        source = self.hostile()
        place = self.sarif()["results"][0]["locations"][0]["physicalLocation"]
        self.assertEqual(urllib.parse.unquote_to_bytes(place["artifactLocation"]["uri"]),
                         os.fsencode(source.relative_to(self.folder)))
        self.assertIn(MARKUP, place["region"]["snippet"]["text"])
        self.assertIn(SHOWN, self.xml().findtext("args/argv/arg") or "")
        self.assertIn("<b>&", self.xml().findtext("error/stack/frame/fn") or "")
        page = self.html()
        self.assertEqual((len(page.all("script")), page.all("img")), (1, []))
        self.assertIn(f"free(p); }} // {SHOWN}", page.text)
        self.assertNotRegex(self.ranksan("--tool=memcheck", "./program").stderr, "[\x1b\udcff]")

    @unittest.skipUnless(os.environ.get("RANKSAN_SARIF_SCHEMA"), "set RANKSAN_SARIF_SCHEMA to OASIS's schema file")
    def test_sarif_is_valid(self) -> None:
        for make_report in (lambda: self.showcase("leak,free,buffer"), lambda: self.showcase("deadlock"), self.hostile):
            make_report()
            self.assertTrue(self.sarif()["results"])
            result = self.command(sys.executable, "-m", "jsonschema", "-i", "report.sarif",
                                  os.environ["RANKSAN_SARIF_SCHEMA"])
            self.assertEqual(result.status, 0, result.stderr)

    @large
    def test_browser_filters_by_kind_and_rank(self) -> None:
        self.showcase("leak,free,buffer")
        shown: dict[str, list[str]] = {
            "": ["invalid-free", "memory-leak", "mpi-buffer"], "kind=mpi-buffer": ["mpi-buffer"],
            "rank=0": ["invalid-free", "memory-leak"], "kind=invalid-free&rank=1": []}
        for fragment, kinds in shown.items():
            page = self.in_browser(fragment)
            self.assertEqual({found["data-kind"] for found in page.all("article") if "hidden" not in found}, {*kinds})
            self.assertIn(f"{len(kinds)} of 3 findings shown", page.text)

    @large
    def test_browser_runs_nothing_of_the_users(self) -> None:
        self.hostile()
        page = self.in_browser()
        self.assertIn("1 of 1 findings shown", page.text)
        self.assertIn(SHOWN, page.text)
        self.assertEqual(page.all("img"), [])


class CTest(EndToEnd):
    def test_defects_are_counted(self) -> None:
        defects = {"none": 0, "leak": 1, "free,buffer": 2, "deadlock": 1}
        command = " ".join([*launcher("mpich", 2), f'"{build(SHOWCASE, mpi="mpich")}"'])
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(sample NONE)\ninclude(CTest)\n" +
                   "".join(f"add_test(NAME {faults} COMMAND {command} {faults})\n" for faults in defects))
        self.command("cmake", "-G", "Ninja", f"-DMEMORYCHECK_COMMAND={RANKSAN}", "-DMEMORYCHECK_TYPE=Valgrind", ".")
        output = self.command("ctest", "-T", "memcheck").stdout
        counted = dict(re.findall(r"MemCheck: #\d+: (\S+) \.+ +Defects: (\d+)", output))
        self.assertEqual({faults: int(counted.get(faults, 0)) for faults in defects}, defects, output)
        self.assertRegex(output, r"none \.+ +Passed")
        self.assertIn("Memory Leak - 1", output)
