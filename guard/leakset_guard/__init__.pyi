# The public names. Type checkers read this file, and so does `__init__.py`.
from leakset_base.errors import CannotCheckError as CannotCheckError
from leakset_base.errors import InputError as InputError
from leakset_base.errors import LeaksetError as LeaksetError
from leakset_guard.enforcement.decider import RefusedError as RefusedError
from leakset_guard.enforcement.guard import Guard as Guard
from leakset_guard.enforcement.state.approvals import Approvals as Approvals
from leakset_guard.enforcement.state.approvals import AuditEntry as AuditEntry
from leakset_guard.enforcement.state.approvals import Conversation as Conversation
from leakset_guard.enforcement.state.approvals import Request as Request
from leakset_guard.plans.finisher import Conflict as Conflict
from leakset_guard.plans.finisher import Outcome as Outcome
from leakset_guard.plans.plan import Plan as Plan
from leakset_guard.plans.validation import load_plan as load_plan
from leakset_guard.plans.workspace import Workspace as Workspace
from leakset_guard.policy.files import load_policy as load_policy
from leakset_guard.policy.policy import Policy as Policy
from leakset_guard.policy.rules import Rule as Rule
