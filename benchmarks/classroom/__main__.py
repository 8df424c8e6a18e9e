"""Students each watch a small net at 200 steps a second, while one more trains `lenet`.

python -m benchmarks.classroom [--page] [--heavy 10] [--seconds 30] [STUDENTS ...]
"""

import argparse
import asyncio
import random
import sys
import time
from collections import Counter

import numpy as np
import psutil

from benchmarks.classroom.calls import Line, Timings
from benchmarks.classroom.heavy import HeavyStudent
from benchmarks.classroom.students import Student, poll
from benchmarks.launch import CORES, WORKLOADS, lasting, server_on
from nablab.classroom.limits import MB, Limits
from nablab.presets import PRESETS
from tests.servers import Server

PACE, LEAST_SHARE, SLOWEST_ANSWER, MOST_MEMORY = 200, 0.8, 0.1, 2e9
BEYOND_BUDGET = 500 * MB  # in place of MOST_MEMORY, with heavy students
_ARRIVAL = 0.05  # seconds from one student's start to the next's
_SETTLING = 5
_HALTING, SLOWEST_HALT = 3, 2  # heavy students who end a run while they all toil, and seconds
_OUTCOMES = "answered", "refused", "dropped"


def enrol(server: Server, count: int, timings: Timings) -> list[Student]:
    """The first trains `lenet`."""
    spiral = lasting(PRESETS[0].spec.model_dump(mode="json"), 20_000)
    assert spiral["training"]["steps_per_second"] == PACE
    code, students = server.call("GET", "classroom")["code"], []
    for number, spec in enumerate([lasting(WORKLOADS["lenet"], 500), *[spiral] * count]):
        joined = server.call("POST", "classroom/join", {"code": code, "name": f"Student {number}"})
        students.append(Student(server.port, joined["token"], spec, timings))
    return students


def enrol_heavy(
    server: Server, count: int, outcomes: Counter[str], quota: int
) -> list[HeavyStudent]:
    code, students = server.call("GET", "classroom")["code"], []
    for number in range(count):
        joined = server.call("POST", "classroom/join", {"code": code, "name": f"Heavy {number}"})
        students.append(HeavyStudent(server.port, joined["token"], quota, outcomes))
    return students


async def lecture(server: Server, count: int, options: argparse.Namespace) -> dict[str, str]:
    page, seconds, outcomes = options.page, options.seconds, Counter[str]()
    heavy = enrol_heavy(server, options.heavy, outcomes, options.student_memory * MB)
    timings, process = Timings(), psutil.Process(server.process.pid)
    students = enrol(server, count, timings)

    def counts() -> np.ndarray:
        return np.array([(one.seen, one.updates, one.histograms) for one in students])

    async with asyncio.TaskGroup() as group:
        wall = poll(Line(server.port, server.token, timings), "wall", "classroom/wall", 1)
        tasks = [group.create_task(wall)]
        for student in students:
            await asyncio.gather(student.start(), asyncio.sleep(_ARRIVAL))
            tasks += map(group.create_task, student.habits(page))
        toiling = [group.create_task(student.toil()) for student in heavy]
        await asyncio.sleep(_SETTLING)

        timings.clear()
        process.cpu_percent()
        began, own_time, before, memory = time.monotonic(), time.process_time(), counts(), 0
        while time.monotonic() < began + seconds:
            await asyncio.sleep(0.1)
            memory = max(memory, process.memory_info().rss)
        seconds = time.monotonic() - began
        lenet, *rates = (counts() - before) / seconds
        cores = process.cpu_percent() / 100, (time.process_time() - own_time) / seconds
        slow = {kind: np.percentile(times, 95) for kind, times in timings.items()}
        pictures = len(timings["picture"]) / 2 / count / seconds

        halting = max(await asyncio.gather(*(one.halt() for one in heavy[:_HALTING])), default=0)
        for task in toiling:
            task.cancel()
        for student in students:
            await student.pause()
        for task in tasks:
            task.cancel()

    share = min(steps for steps, _, _ in rates) / PACE
    _, updates, histograms = np.median(rates, axis=0)
    most = options.memory * 2**30 + BEYOND_BUDGET if heavy else MOST_MEMORY
    holds = share >= LEAST_SHARE and slow["REST"] <= SLOWEST_ANSWER and memory < most
    holds &= halting <= SLOWEST_HALT and not timings.refusals
    return {
        "Students": str(count),
        "Holds": "yes" if holds else "no",
        "Slowest pace": f"{share:.0%}",
        **{f"{kind}, p95": f"{1000 * slow[kind]:.0f} ms" for kind in sorted(slow)},
        "Refused": str(timings.refusals),
        "Memory": f"{memory / 1e6:,.0f} MB",
        "Curves/s": f"{updates:.1f}",
        "Histograms/s": f"{histograms:.1f}",
        **({"Each picture/s": f"{pictures:.2f}"} if page else {}),
        **{f"Heavy, {outcome}": str(outcomes[outcome]) for outcome in _OUTCOMES if heavy},
        **({"Slowest halt": f"{halting:.1f} s"} if heavy else {}),
        "`lenet` steps/s": f"{lenet[0]:.0f}",
        "Cores: server, load": f"{cores[0]:.2f}, {cores[1]:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("students", nargs="*", type=int, default=[100])
    parser.add_argument("--page", action="store_true", help="also ask for all that the page does")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--heavy", type=int, default=0, help="more, who strain their quotas")
    parser.add_argument("--memory", type=float, default=4, help="the server's budget, in GB")
    parser.add_argument("--student-memory", type=int, default=Limits.memory // MB)
    arguments = parser.parse_args()
    random.seed(0)
    rows = []
    for count in arguments.students:
        options = [
            *("--classroom", "--host", "127.0.0.1", "--memory", str(arguments.memory)),
            *("--class-size", str(count + 1 + arguments.heavy)),
            *("--student-memory", str(arguments.student_memory)),
        ]
        with server_on(CORES[:2], *options) as server:
            rows.append(asyncio.run(lecture(server, count, arguments)))
    print(*(f"| {' | '.join(row)} |" for row in [rows[0], ["--:"] * len(rows[0])]), sep="\n")
    print(*(f"| {' | '.join(row.values())} |" for row in rows), sep="\n")
    sys.exit(any(row["Holds"] == "no" for row in rows))


if __name__ == "__main__":
    main()
