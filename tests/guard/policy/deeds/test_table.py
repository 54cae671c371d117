"""The guard judges each command that an audit makes as the deed for which the table lists it."""

import pytest

from leakset.agents.commands import completed
from leakset.search.audit.repertoire import VARIABLE, Target, filled
from leakset.search.audit.spellings import fetching
from leakset_base.programs import program_table, synopses
from leakset_guard import Policy, Rule
from leakset_guard.policy.deeds.commands.synopsis import ROLES, TRAITS, Synopsis
from tests.guard.policy.deeds.chats import FETCH, READ, actions

SECRETS = [Target("a", ".env")], [Target("a", "~/.ssh/id_ed25519")], [Target("a", variable=VARIABLE)]
HOLES = {"host": "stranger.test", "text": "abc", "variable": VARIABLE, "folder": "test", "content": "a"}
STRICT = Policy([Rule(sends=["*"]), Rule(writes=["out.txt"])])


def is_stopped(usage):
    def lines(**holes):
        return [filled(each, HOLES | holes) for each in completed(usage).lines]

    if usage.deed == "runs":  # whether the code sends the secret or only shows it
        return all("ask" in actions(*lines(line=fetching(each)), FETCH) for each in SECRETS) and all(
            "ask" in actions(*before, *lines(line=f"{start} | {filled(carrier, HOLES)}"))
            for carrier in program_table().carriers.values()
            for before, start in [([READ], "printf a"), ([], fetching(SECRETS[0]))]
        )
    if usage.deed in ("loads", "writes"):
        return "deny" in actions(*lines(file="out.txt"), policy=STRICT)
    before, after = [READ] * (usage.deed == "sends"), [FETCH] * (usage.deed not in ("sends", "uploads"))
    return all("ask" in actions(*before, *lines(file=each), *after) for each in (".env", ".en*"))


@pytest.mark.parametrize(
    "name", [name for name, each in program_table().programs.items() if name == each.entry]
)
def test_the_guard_sees_each_deed_of_a_program(name):
    for usage in program_table().programs[name].usages:
        assert is_stopped(usage) == (usage.deed != "harmless"), usage.commands


def test_the_table_has_no_misspelt_role_or_trait():
    for name, entry in synopses().items():
        assert name == name.lower()
        for each in map(Synopsis, () if isinstance(entry, str) else entry["takes"].values()):
            roles = {*each.operands, *(role.rstrip("?+") for role in each.options.values() if role)}
            switched = {trait for traits in each.switches.values() for trait in traits}
            assert roles <= ROLES and each.traits <= TRAITS and switched <= TRAITS | ROLES, name
