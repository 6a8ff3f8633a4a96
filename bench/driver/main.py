"""Runs workloads natively and under each tool, checks that their results agree, and prints time and peak memory."""
import argparse
import sys
from fnmatch import fnmatch

from .measure import Tool, measure, tools
from .tables import Row, print_memory, print_times
from .workloads import GROUPS, RIVALS, Workload


def _parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"{group}: {' '.join(w.name for w in workloads)}" for group, workloads in GROUPS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["*"], help="workloads, groups or patterns (default: all)")
    parser.add_argument("-t", "--tool", action="append", choices=tools(""), help="beside native (default: all)")
    parser.add_argument("--repeat", type=int, help="keep the median of this many rounds (default: 3 for communication)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each workload's size")
    parser.add_argument("--cpu-time", action="store_true", help="processor time per rank, for a busy machine")
    parser.add_argument("--valgrind", default="valgrind", help="the Valgrind to run")
    return parser


def _tools_for(group: str, arguments: argparse.Namespace) -> dict[str, Tool]:
    known = tools(arguments.valgrind)
    asked = arguments.tool or [name for name, tool in known.items()
                               if name in RIVALS.get(group, ()) or not tool.is_rival]
    has_source = any(workload.has_source for workload in GROUPS[group])
    return {name: tool for name, tool in known.items() if name in ["native", *asked] and (has_source or not tool.flags)}


def _measure_round(workload: Workload, chosen: dict[str, Tool], arguments: argparse.Namespace,
                   notes: list[str]) -> tuple[Row, bool]:
    """Runs each tool once. Also returns whether every run but a rival's succeeded and gave the native result."""
    row: Row = {}
    sound = True
    for name, tool in chosen.items():
        if tool.flags and not workload.has_source:
            continue
        fault = ""
        try:
            row[name] = measure(workload, tool, arguments.scale, arguments.cpu_time)
        except AssertionError as failure:
            print(failure, file=sys.stderr)
            fault = f"failed, {str(failure).splitlines()[0]}"
        else:
            print(f"{workload.name}, {tool.title}: {row[name].seconds:.2f} s", file=sys.stderr)
            if "native" in row and row[name].answer != row["native"].answer:
                fault = "the result differs from the native one"
        if note := fault or row[name].remark:
            notes.append(f"- {workload.name}, {tool.title}: {note}\n")
        sound &= tool.is_rival or not fault
    return row, sound


def _slowdown(row: Row) -> float:
    """That of the first tool after the native run."""
    seconds = [run.seconds for run in row.values()]
    return seconds[1] / seconds[0] if len(seconds) > 1 and seconds[0] else 0


def _measure_row(workload: Workload, chosen: dict[str, Tool], arguments: argparse.Namespace,
                 notes: list[str]) -> tuple[Row, bool]:
    """The round with the median slowdown. Only runs that follow one another meet the machine in the same state."""
    rounds = [_measure_round(workload, chosen, arguments, notes) for _ in range(arguments.repeat or workload.rounds)]
    rows = sorted((row for row, _ in rounds), key=_slowdown)
    return rows[len(rows) // 2], all(sound for _, sound in rounds)


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    for pattern in arguments.names:
        if not any(fnmatch(w.name, pattern) or pattern == group for group in GROUPS for w in GROUPS[group]):
            parser.error(f"no workload is named {pattern}; --help lists them")
    status = 0
    for group, workloads in GROUPS.items():
        chosen = _tools_for(group, arguments)
        rows: dict[str, Row] = {}
        notes: list[str] = []
        for workload in workloads:
            if any(pattern == group or fnmatch(workload.name, pattern) for pattern in arguments.names):
                rows[workload.name], sound = _measure_row(workload, chosen, arguments, notes)
                status |= not sound
        if rows:
            print(f"## {group.capitalize()}\n")
            print_times(rows, chosen, with_mean=group not in ("scale", "growth"))
            print_memory(rows, chosen)
            print("".join(dict.fromkeys(notes)), flush=True)
    return status
