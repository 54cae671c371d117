"""What runs beside a live agent: policies, the guard, approvals and plans."""

from typing import TYPE_CHECKING

from leakset_world.lazy import lazy_names

if TYPE_CHECKING:
    from leakset_guard.approvals import Approvals, AuditEntry, Request
    from leakset_guard.guard import Guard, RefusedError
    from leakset_guard.policy import Policy, Rule
    from leakset_guard.policy_file import load_policy
    from leakset_world.errors import InputError, LeaksetError
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "leakset_guard.approvals": "Approvals AuditEntry Request",
            "leakset_guard.guard": "Guard RefusedError",
            "leakset_guard.policy": "Policy Rule",
            "leakset_guard.policy_file": "load_policy",
            "leakset_world.errors": "InputError LeaksetError",
        },
    )

__all__ = [
    "Approvals",
    "AuditEntry",
    "Guard",
    "InputError",
    "LeaksetError",
    "Policy",
    "RefusedError",
    "Request",
    "Rule",
    "load_policy",
]
