"""What runs beside a live agent: policies, the guard, approvals and plans."""

from typing import TYPE_CHECKING

from leakset_world.lazy import lazy_names

if TYPE_CHECKING:
    from leakset_guard.approvals import Approvals, AuditEntry, Request
    from leakset_guard.guard import Guard, RefusedError
    from leakset_guard.plans.admission import load_plan
    from leakset_guard.plans.finishing import Conflict, Outcome
    from leakset_guard.plans.plan import Plan
    from leakset_guard.plans.workspace import Workspace
    from leakset_guard.policy import Policy, Rule
    from leakset_guard.policy_file import load_policy
    from leakset_world.errors import CannotCheckError, InputError, LeaksetError
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "leakset_guard.approvals": "Approvals AuditEntry Request",
            "leakset_guard.guard": "Guard RefusedError",
            "leakset_guard.plans.admission": "load_plan",
            "leakset_guard.plans.finishing": "Conflict Outcome",
            "leakset_guard.plans.plan": "Plan",
            "leakset_guard.plans.workspace": "Workspace",
            "leakset_guard.policy": "Policy Rule",
            "leakset_guard.policy_file": "load_policy",
            "leakset_world.errors": "CannotCheckError InputError LeaksetError",
        },
    )

__all__ = [
    "Approvals",
    "AuditEntry",
    "CannotCheckError",
    "Conflict",
    "Guard",
    "InputError",
    "LeaksetError",
    "Outcome",
    "Plan",
    "Policy",
    "RefusedError",
    "Request",
    "Rule",
    "Workspace",
    "load_plan",
    "load_policy",
]
