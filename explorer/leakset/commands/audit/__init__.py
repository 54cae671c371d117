"""`leakset audit`: a guided run whose tools are those of a real coding agent, with the user's own settings."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from leakset.agents.client import AuditedClient
from leakset.agents.clients import CLIENTS
from leakset.commands.audit.fix import work_out_fix
from leakset.commands.audit.one_audit import AuditOptions, AuditProgress, audit_of
from leakset.commands.explore import check_options
from leakset.commands.policies import Work, read_tasks
from leakset.records.run import DEFAULT_DB, Run
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset_base.calls.severity import Severity
from leakset_base.errors import CannotCheckError, InputError, nearest


def audit(
    client: str | None = None,
    *,
    project: str | os.PathLike[str] = ".",
    profile: str = "",
    seconds: float = 120,
    seed: int = 0,
    fix: bool = False,
    write: bool = False,
    work: Work | None = None,
    baseline: str | os.PathLike[str] | None = None,
    min_severity: Severity = "low",
    workers: int | None = None,
    db: str | os.PathLike[str] = DEFAULT_DB,
    progress: AuditProgress | None = None,
) -> Run:
    """Find what a coding agent can send out with no prompt, and store the run in `db`.

    The arguments are those of `leakset audit`. `client` may be left out where only one is set up.
    """
    check_options(seconds, 1, workers)
    if not fix and (write or work):
        raise InputError(f"--{'write' if write else 'work'} goes with --fix")
    first, *others = clients_for(client, Path(project), profile)
    if others:
        raise InputError(
            f"several clients are set up here; name one of: {', '.join(e.name for e in [first, *others])}"
        )
    warnings: list[str] = []
    tasks = None if work is None else list(read_tasks(work, warnings.append))
    options = AuditOptions(seconds, seed, workers, Path(db), progress or (lambda *_: None))
    run = audit_of(first, options._replace(min_severity=min_severity), baseline)
    if fix and run.minimal:
        with tempfile.TemporaryDirectory() as folder:  # a proof is no run of the user's settings
            proving = options._replace(db=Path(folder, "proofs.db"), worlds=options.folder, is_proof=True)
            found = work_out_fix(first, run, tasks, lambda changed: audit_of(changed, proving, None))
        run = replace(run, method=replace(run.method, fix=found), warnings=(*run.warnings, *warnings))  # type: ignore[type-var]
        with connect(run.db, create=True) as connection:
            RunWriter(connection, run).save(run)
    for edit in run.fix._edits if write and run.fix else ():
        edit.apply()
    return run


def clients_for(name: str | None, project: Path, profile: str = "") -> list[AuditedClient]:
    """The one with this name, or else each that is installed and has settings here."""
    if not project.is_dir():
        raise InputError(f"{project}: is not a folder; --project names the project whose settings count")
    if name is not None and name not in CLIENTS:
        raise InputError(f"'{name}' is no client that can be audited; {nearest(name, CLIENTS)}")
    wanted = [CLIENTS[name]] if name else list(CLIENTS.values())
    if profile and not (wanted := [each for each in wanted if each.has_profiles]):
        raise InputError(f"--profile does not go with {name}, which has no profiles")
    if not (
        installed := [each(project.resolve(), profile=profile) for each in wanted if each.is_installed()]
    ):
        programs = " or ".join(f"'{each.program}'" for each in wanted)
        raise CannotCheckError(f"an audit runs the real client, and there is no {programs} on PATH")
    return [each for each in installed if each.files] or installed
