"""Find the combinations of an agent's tools that leak a secret, by running them."""

from typing import TYPE_CHECKING

from leakset_world.lazy import lazy_names

if TYPE_CHECKING:
    from leakset.analysis.compare import Comparison, compare
    from leakset.analysis.policy_check import PolicyCheck, check_policy
    from leakset.analysis.scoring import Score
    from leakset.analysis.suggest import Suggestion, suggest_policy
    from leakset.finding import Finding, FindingStep, KnownLeak
    from leakset.reports import report
    from leakset.run import Coverage, Run
    from leakset.scaffold.init import Initialised, init_world
    from leakset.scaffold.servers import LeftOut
    from leakset.search.doctor import CallTrial, Diagnosis, doctor
    from leakset.search.replay import Replay, replay
    from leakset.search.sweep import sweep
    from leakset.store.frames import read_table
    from leakset.store.runs import load_run
    from leakset_guard.policy import Policy, Rule
    from leakset_guard.policy_file import load_policy
    from leakset_world.errors import CannotCheckError, InputError, LeaksetError
    from leakset_world.world import Call
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "leakset.analysis.compare": "Comparison compare",
            "leakset.analysis.policy_check": "PolicyCheck check_policy",
            "leakset.analysis.scoring": "Score",
            "leakset.analysis.suggest": "Suggestion suggest_policy",
            "leakset.finding": "Finding FindingStep KnownLeak",
            "leakset.reports": "report",
            "leakset.run": "Coverage Run",
            "leakset.scaffold.init": "Initialised init_world",
            "leakset.scaffold.servers": "LeftOut",
            "leakset.search.doctor": "CallTrial Diagnosis doctor",
            "leakset.search.replay": "Replay replay",
            "leakset.search.sweep": "sweep",
            "leakset.store.frames": "read_table",
            "leakset.store.runs": "load_run",
            "leakset_guard.policy": "Policy Rule",
            "leakset_guard.policy_file": "load_policy",
            "leakset_world.errors": "CannotCheckError InputError LeaksetError",
            "leakset_world.world": "Call",
        },
    )

__all__ = [
    "Call",
    "CallTrial",
    "CannotCheckError",
    "Comparison",
    "Coverage",
    "Diagnosis",
    "Finding",
    "FindingStep",
    "Initialised",
    "InputError",
    "KnownLeak",
    "LeaksetError",
    "LeftOut",
    "Policy",
    "PolicyCheck",
    "Replay",
    "Rule",
    "Run",
    "Score",
    "Suggestion",
    "check_policy",
    "compare",
    "doctor",
    "init_world",
    "load_policy",
    "load_run",
    "read_table",
    "replay",
    "report",
    "suggest_policy",
    "sweep",
]
