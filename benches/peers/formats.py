"""Prints the seconds that AALpy takes to open the Mealy machine in the DOT file given."""

import sys
import time

from aalpy.utils import load_automaton_from_file


def seconds_to_load(path: str) -> float:
    started = time.perf_counter()
    load_automaton_from_file(path, "mealy")
    return time.perf_counter() - started


print(min(seconds_to_load(sys.argv[1]) for _ in range(3)))
