"""Judging lessons, which run as sweeps, and challenges, from the real runs."""

import threading
from functools import lru_cache

from cachetools import LRUCache, cached

from nablab.lessons.challenge import Challenge, Ruling
from nablab.lessons.lesson import Outcome
from nablab.lessons.library import read_library
from nablab.lessons.measures import Trained
from nablab.lessons.parts import changed_paths
from nablab.lessons.progress import ProgressStore
from nablab.runs import Run, WrongState
from nablab.spec import RunSpec
from nablab.sweeps import Judgement, Sweep, Sweeps


class Course:
    def __init__(self, sweeps: Sweeps) -> None:
        self._sweeps, self._runs = sweeps, sweeps.runs
        self.progress = ProgressStore(sweeps.runs.store)
        self._read = lru_cache(4096)(self._measure)
        sweeps.judge = self._judgement
        sweeps.runs.public_source = _pretraining

    def outcome(self, sweep: Sweep) -> Outcome:
        """Raises WrongState unless the sweep is its lesson's experiment, carried to its end."""
        lesson = read_library().lessons.get(sweep.lesson or "")
        if lesson is None:
            raise WrongState("This sweep isn't of any lesson that the server has.")
        if sweep.status != "finished":
            raise WrongState(f"Only a finished lesson has an outcome. This one is {sweep.status}.")
        runs = {arm.label: list(map(self._runs.get, arm.runs)) for arm in sweep.arms}
        if runs.keys() != lesson.arms.keys() or not all(
            _is_faithful(run, spec) for arm, spec in lesson.specs.items() for run in runs[arm]
        ):
            raise WrongState("A run was stopped, or it or the lesson has changed. Run it again.")
        return lesson.judge(
            {
                arm: [{name: self._read(run.id, name) for name in lesson.measures} for run in its]
                for arm, its in runs.items()
            }
        )

    def judge(self, challenge: Challenge, run_id: str) -> Ruling:
        run = self._runs.get(run_id)
        if run.active:
            raise WrongState("The run is still going. Pause it, or let it finish.")
        if run.status == "failed" or not (run.step or run.ended):
            raise WrongState("The run hasn't trained. Press Play first.")
        changed = [path for change in run.changes for path in change.settings]
        return challenge.judge(Trained.of(run, self._runs.model(run_id)), changed)

    def is_challenge(self, person: str | None, spec: RunSpec) -> bool:
        """Whether it is a challenge's own net, or an edit of one that the person has under way.

        The rules alone can't tell, since some allow nearly any net on their data.
        """
        progress = self.progress.of(person)
        for name, challenge in read_library().challenges.items():
            if challenge.spec.data.id == spec.data.id:
                own = progress.get(f"challenge/{name}")
                under_way = own and own.attempting and not own.done
                if _is_unchanged(challenge.spec, spec):
                    return True
                if under_way and not challenge.broken_rules(spec):
                    return True
        return False

    def _measure(self, run_id: str, name: str) -> float:
        return Trained.of(self._runs.get(run_id), self._runs.model(run_id)).measure(name)

    def _judgement(self, sweep: Sweep) -> Judgement | None:
        try:
            outcome = self.outcome(sweep)
        except WrongState:
            return None
        return Judgement(outcome.holds, outcome.finding)


def _pretraining(name: str) -> RunSpec | None:
    kind, _, lesson_id = name.partition(":")
    lesson = read_library().lessons.get(lesson_id) if kind == "lesson" else None
    return lesson.pretraining if lesson else None


def _is_faithful(run: Run, arm: RunSpec) -> bool:
    changed = changed_paths(arm, run.spec, (path for one in run.changes for path in one.settings))
    return run.status in ("finished", "diverged") and set(changed) <= {"seed"}


@cached(LRUCache(4096), lambda *specs: tuple(s.model_dump_json() for s in specs), threading.Lock())
def _is_unchanged(given: RunSpec, spec: RunSpec) -> bool:
    """Every open page asks every few seconds."""
    return not changed_paths(given, spec, ())
