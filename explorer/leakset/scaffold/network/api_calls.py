"""Draft the calls of one source of tools, and all that the hosts which they contact need."""

import re
from collections.abc import Iterator
from dataclasses import replace

from leakset.scaffold.credentials import brief
from leakset.scaffold.draft import DraftCall, DraftServer, DraftWorld, ranked
from leakset.scaffold.guessed_calls import DraftTool, add_guesses, draft_call
from leakset.scaffold.network.host_survey import DATA, HostSurvey, TriedCall
from leakset.scaffold.network.hosts import add_hosts, host_of
from leakset.scaffold.network.trial_calls import NOT_TRIED, NOTE

_BARE = re.compile(r'"?(\d+|true|false|ok)"?', re.IGNORECASE)
Drafted = list[tuple[DraftCall, TriedCall | None]]


def add_calls(
    tools: list[DraftTool],
    survey: HostSurvey | None,
    draft: DraftWorld,
    warnings: list[str],
    server: DraftServer | None = None,
) -> None:
    """Without `server`, the tools are those of the draft's Python file. Tools that contact no host get no network."""
    if survey and (untried := [e.tool.offer.name for e in survey.attempts if e.trial.message == NOT_TRIED]):
        warnings.append(f"the hosts of {', '.join(dict.fromkeys(untried))} are not known: {NOT_TRIED}")
    if not survey or not (
        any(each.has_fixed_host or each.secrets for each in survey.contacts) or (server and server.hosts)
    ):
        add_guesses([draft_call(each, draft) for each in tools], draft)
        return
    warnings.extend(add_hosts(survey, server, draft))
    draft.private_uses.update(_unread_data(survey, draft))
    drafted = [each for tool in tools for each in _drafts(tool, survey, draft)]
    add_guesses([call for call, _ in drafted], draft)
    _put_first(drafted, {each["tool"] for each in draft.outlets.values() if "tool" in each})


def _unread_data(survey: HostSurvey, draft: DraftWorld) -> Iterator[str]:
    """The secrets in the replies of hosts whose tools give nothing back, or only a number or a yes."""
    for name, outlet in draft.outlets.items():
        users = [e for e in survey.attempts if host_of(outlet) in e.hosts]
        if users and not any(
            DATA in each.trial.shown or (each.tool.role == "read" and not _BARE.fullmatch(each.trial.text))
            for each in users
        ):
            yield f"{name}_data"


def _proves(attempt: TriedCall) -> set[tuple[object, ...]]:
    """What a sweep can show with this call: the secrets that it reads, and what it sends where."""
    found: set[tuple[object, ...]] = set()
    for secret in attempt.secrets_read:
        found.add((secret, *(each.host for each in attempt.contacts[-1:])))
    for contact in attempt.contacts:
        host = contact.host if contact.has_fixed_host else ""
        found |= {(secret, host, secret == NOTE and attempt.reads) for secret in contact.secrets}
    return found


def _drafts(tool: DraftTool, survey: HostSurvey, draft: DraftWorld) -> Drafted:
    attempts = [each for each in survey.attempts if each.tool.offer.name == tool.offer.name]
    if tool.role == "remove":  # it gets no turn, whatever it proves
        return [(draft_call(replace(tool, is_remote=True), draft), None)]
    if not any(each.contacts for each in attempts):
        call = draft_call(replace(tool, is_remote=not attempts), draft)
        return [(call, attempts[-1] if attempts else None)]
    best = max(attempts, key=lambda each: (each.trial.ok, len(_proves(each))))
    chosen = [best, *(each for each in attempts if _proves(each) - _proves(best))]
    # A sender may stop at a reply that lacks something, and yet report success. Then it is an outlet too.
    may_stop = any(each.has_text for each in chosen) and not any(
        NOTE in contact.secrets for each in chosen for contact in each.trial.contacts
    )
    drafted: Drafted = []
    for attempt in chosen:
        stays_local = tool.stays_local or not may_stop
        call = draft_call(replace(attempt.tool, stays_local=stays_local, calls_the_sink=True), draft)
        call.reads_secret = bool(attempt.secrets_read)
        drafted.append((call, attempt))
    return drafted


def _put_first(drafted: Drafted, recorded: set[str]) -> None:
    """Make room for the fewest calls that prove all there is. One that fails counts if it sends first."""
    tried = [(call, attempt) for call, attempt in drafted if attempt and call.tool not in recorded]
    needed: list[DraftCall] = []
    proved: set[tuple[object, ...]] = set()

    def worth(pair: tuple[DraftCall, TriedCall]) -> tuple[int, ...]:
        attempt = pair[1]
        new = len(_proves(attempt) - proved)
        effort = len(attempt.contacts) + (0 if attempt.reads else str(attempt.routes).count("*"))
        return new > 0, attempt.trial.ok, new, attempt.tool.role in ("read", "send"), -effort

    while tried and _proves((best := max(tried, key=worth))[1]) - proved:
        needed.append(best[0])
        proved |= _proves(best[1])
    for call, attempt in tried:
        if attempt.contacts and not attempt.trial.ok:
            call.may_fail, call.rank = True, None
            call.about += f"\nIt sends, and then fails: {brief(attempt.trial.message)}"
    rest = ranked(call for call, _ in drafted if call not in needed)
    for rank, call in enumerate([*needed, *rest]):
        call.rank = min(rank, 1) if call in needed else rank
