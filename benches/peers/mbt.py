"""Times AALpy on Mealy machines in DOT, and prints the figures as JSON.

Usage: mbt.py walk FILE INPUTS... | learn FILE [LEARNER...] | compare FILE | minimise FILE
"""

import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from aalpy.learning_algs import run_KV, run_Lsharp, run_Lstar
from aalpy.oracles import PerfectKnowledgeEqOracle, RandomWalkEqOracle
from aalpy.SULs import AutomatonSUL
from aalpy.utils import bisimilar, load_automaton_from_file

Timing = dict[str, str | float]

# Python specialises a function only after several calls, which takes a third off the walk's time.
WARM_UP = 10

LEARNERS: dict[str, Callable[..., Any]] = {
    "L*": run_Lstar,
    "KV": run_KV,
    **{
        f"L# {extension}/{separation}": partial(run_Lsharp, extension_rule=extension, separation_rule=separation)
        for extension in (None, "SepSeq", "ADS")
        for separation in ("SepSeq", "ADS")
    },
}


def load(path: str) -> Any:
    return load_automaton_from_file(path, "mealy")


def timed(name: str, inputs: int, job: Callable[[], object]) -> Timing:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return {"name": name, "seconds": statistics.median(times), "inputs": inputs}


def walk(path: str, *lengths: str) -> list[Timing]:
    """Random walks with no resets, which are its fastest, checked against a second copy of the machine."""
    model, system = load(path), load(path)
    alphabet = model.get_input_alphabet()

    def once(steps: int) -> None:
        assert RandomWalkEqOracle(alphabet, AutomatonSUL(system), num_steps=steps, reset_prob=0).find_cex(model) is None

    for _ in range(WARM_UP):
        once(100)
    return [timed("random walk", steps, partial(once, steps)) for steps in map(int, lengths)]


def compare(path: str) -> list[Timing]:
    return [timed("bisimilar", 0, partial(bisimilar, load(path), load(path)))]


def minimise(path: str) -> list[Timing]:
    return [timed("minimize", 0, load(path).minimize)]


def learn_once(learner: Callable[..., Any], system: Any, truth: Any, counted: bool) -> tuple[float, int]:
    """Learns with a teacher that knows the machine. Counting slows it, so a run is timed or counted, not both."""
    sul, inputs = AutomatonSUL(system), 0
    step = sul.step

    def counting_step(letter: str) -> Any:
        nonlocal inputs
        inputs += 1
        return step(letter)

    if counted:
        sul.step = counting_step
    alphabet = truth.get_input_alphabet()
    random.seed(0)
    start = time.perf_counter()
    learned = learner(alphabet, sul, PerfectKnowledgeEqOracle(alphabet, sul, truth), "mealy", print_level=0)
    seconds = time.perf_counter() - start
    assert bisimilar(learned, truth)
    return seconds, inputs


def learn(path: str, *names: str) -> list[Timing]:
    system, truth = load(path), load(path)
    results: list[Timing] = []
    for name in names or LEARNERS:
        learner = LEARNERS[name]
        seconds, inputs = learn_once(learner, system, truth, counted=True)
        for _ in range(WARM_UP if seconds < 0.05 else 0):
            learn_once(learner, system, truth, counted=False)
        if seconds < 0.5:
            seconds = statistics.median(learn_once(learner, system, truth, counted=False)[0] for _ in range(3))
        results.append({"name": name, "seconds": seconds, "inputs": inputs})
    return results


if __name__ == "__main__":
    jobs: dict[str, Callable[..., list[Timing]]] = {job.__name__: job for job in (walk, learn, compare, minimise)}
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
