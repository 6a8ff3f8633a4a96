"""Builds small Python objects, and exchanges each with the other rank."""
import sys
from dataclasses import dataclass

from mpi4py import MPI


@dataclass
class Task:
    name: str
    cost: float
    cells: list[tuple[int, int]]


world = MPI.COMM_WORLD
other = world.Get_size() - 1 - world.Get_rank()
costs: dict[str, float] = {}
for step in range(int(sys.argv[1])):
    tasks = [Task(f"task{(step + i) % 100}", 0.5 * i, [(j, step) for j in range(i)]) for i in range(5)]
    dearest = max(tasks, key=lambda task: task.cost)
    received = world.sendrecv({"name": dearest.name, "cost": dearest.cost, "cells": dearest.cells}, other)
    costs[received["name"]] = costs.get(received["name"], 0) + received["cost"] + len(received["cells"])
if world.Get_rank() == 0:
    print(f"result {sum(costs.values())}")
