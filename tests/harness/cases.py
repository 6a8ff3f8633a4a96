"""Reads a case's header and marks, and judges a report against them."""
import re
from dataclasses import dataclass
from pathlib import Path

from .jobs import Finding, Result
from .programs import MPIS

KEYS = {"ranks", "flags", "expect", "options", "mpi", "compiler", "needs", "lines", "complete"}
# Why a report may be incomplete when a case's own fault ends the job.
ENDED_BY_FAULT = re.compile(
    "because the job ended|after a (fatal|reported) fault|killed by signal|at its first finding")
MARK = re.compile(r'<- here(?::\s*(?P<kinds>[a-z|-]+)?\s*(?:"(?P<text>[^"]*)")?)?')


@dataclass(frozen=True)
class Mark:
    line: int
    kinds: frozenset[str]  # empty for any kind
    text: str


class Case:
    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text().splitlines()
        _, found, header = lines[0].partition("check: ")
        keys = {key: value for key, _, value in (word.partition("=") for word in header.split())}
        if not found or not {"ranks", "expect"} <= keys.keys() <= KEYS:
            raise SystemExit(f"{path}: the first line must be a check: header with keys from {sorted(KEYS)}")

        def listed(key: str, default: str = "", separator: str = ",") -> list[str]:
            return [item for item in re.split(separator, keys.get(key, default)) if item]

        self.ranks = int(keys["ranks"])
        self.flags = listed("flags")
        self.options = listed("options", separator=",(?=-)")
        self.mpis: list[str | None] = [*listed("mpi", ",".join(MPIS))] if self.ranks else [None]
        self.compilers = listed("compiler", "gcc")
        self.needs = listed("needs")
        self.has_gaps = keys.get("complete") == "no"
        self.any_line = keys.get("lines") == "any"
        self.expected = [set(item.split("|")) for item in listed("expect") if item != "clean"]
        self.marks = [Mark(number, frozenset(filter(None, (mark["kinds"] or "").split("|"))), mark["text"] or "")
                      for number, text in enumerate(lines, 1) if (mark := MARK.search(text))]

    def judge(self, result: Result) -> None:
        if not self.expected:
            result.require_clean()
            return
        everything = [each for finding in result.findings for each in (finding, *finding.get("consequences", []))]
        for kinds in self.expected:
            result.require(kinds & {each["kind"] for each in everything},
                           f"missed {'|'.join(sorted(kinds))}; found {result.kinds}")
        for finding in result.findings:
            lines = self._lines_of(finding)
            where = f"{finding['kind']} at lines {sorted(lines)}"
            result.require(any(finding["kind"] in kinds for kinds in self.expected), f"unexpected {where}")
            result.require(not finding["stack"] or lines & {mark.line for mark in self.marks}, f"unmarked {where}")
        missed = [mark.line for mark in self.marks if not any(self._meets(f, mark) for f in everything)]
        allowed = len(self.marks) - 1 if self.any_line else 0
        result.require(len(missed) <= allowed, f"no finding fits the marks at lines {missed}")
        has_error = any(finding["severity"] == "error" for finding in result.findings)
        result.require(result.status != 0 or not has_error, "an error was found, yet the exit status is 0")
        gaps = [gap["reason"] for gap in result.report["incomplete"] if not ENDED_BY_FAULT.search(gap["reason"])]
        result.require(bool(gaps) == self.has_gaps, f"the check was incomplete for these reasons: {gaps}")

    def _meets(self, finding: Finding, mark: Mark) -> bool:
        right_kind = not mark.kinds or finding["kind"] in mark.kinds
        return right_kind and mark.text in finding["message"] and mark.line in self._lines_of(finding)

    def _lines_of(self, finding: Finding) -> set[int]:
        """The innermost line of this case in each of the finding's stacks."""
        lines: set[int] = set()
        for part in [finding, *finding.get("related", [])]:
            own = [frame["line"] for frame in part["stack"] if Path(frame.get("file") or "").name == self.path.name]
            lines.update(own[:1])
        return lines
