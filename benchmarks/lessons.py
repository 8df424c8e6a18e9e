"""Does every lesson's claim hold, and can every challenge be solved?

python -m benchmarks.lessons [ID ...] [--sets 3] [--first 0] [--verbose]

A lesson must hold on each set of seeds, and fail when all its arms are any one of them. A challenge
must fail as given, and pass with its solution. An instructor's own files are included.
"""

import argparse
import sys
import time

from nablab.lessons import Challenge, Lesson, read_library
from tests.lessons.training import attempt, holds_with_equal_arms, run_arms


def verify_lesson(lesson: Lesson, sets: range) -> tuple[bool, list[str]]:
    good, notes = True, []
    for seed_set in sets:
        outcome = lesson.judge(readings := run_arms(lesson, seed_set))
        good &= outcome.holds and not holds_with_equal_arms(lesson, readings)
        notes.append(f"set {seed_set}: {outcome.means}")
        notes += [f"  not so: {one.text}" for one in outcome.conditions if not one.holds]
    return good, notes


def verify_challenge(challenge: Challenge) -> tuple[bool, list[str]]:
    given, solved = attempt(challenge, {}), attempt(challenge, challenge.solution)
    notes = [
        f"{name}: {' '.join(one.text for one in verdict.conditions)}"
        for name, verdict in (("as given", given), ("solution", solved))
    ]
    return solved.solved and not given.solved, notes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", help="lessons and challenges; all by default")
    parser.add_argument("--sets", type=int, default=3, choices=range(1, 21), metavar="N")
    parser.add_argument("--first", type=int, default=0, help="the first set; students get set 0")
    parser.add_argument("--verbose", action="store_true", help="print what was measured")
    options, library = parser.parse_args(), read_library()
    items = [*library.lessons.items(), *library.challenges.items()]
    unknown = set(options.ids) - {name for name, _ in items}
    failures = [*library.problems, *(f"{name}: no such id" for name in unknown)]
    sets = range(options.first, options.first + options.sets)
    for name, item in items:
        if options.ids and name not in options.ids:
            continue
        started, is_lesson = time.process_time(), isinstance(item, Lesson)
        good, notes = verify_lesson(item, sets) if is_lesson else verify_challenge(item)
        seconds = (time.process_time() - started) / (options.sets if is_lesson else 1)
        print(f"{name:24} {'ok' if good else 'FAILED':6} {seconds:5.2f} s of CPU", flush=True)
        if options.verbose or not good:
            print("\n".join(f"    {note}" for note in notes), flush=True)
        if not good:
            failures.append(name)
    if failures:
        print("Failed:", *failures, sep="\n  ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
