"""An approval is used once, whatever kills or races there are. LEAKSET_KILLS sets the number of kills."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from leakset_guard import Approvals, Guard, Policy, RefusedError, Rule
from tests.support import wait_until

KILLS = int(os.environ.get("LEAKSET_KILLS", "60"))
POLICY = Policy((Rule(("send",), "ask"),))

# Tries each number over and over, and notes every time that the tool really runs.
AGENT = """
import os, shutil, sqlite3, sys
from leakset_guard import Guard
from leakset_guard import Policy
from leakset_guard import RefusedError
from leakset_guard import Rule

store, once, *numbers = sys.argv[1:]
guard = Guard(Policy((Rule(("send",), "ask"),)), "state.db")
if store == "memory":  # the control: it starts from the grants on disk, and remembers the rest in RAM
    memory = sqlite3.connect(":memory:", isolation_level=None)
    guard._decider.state._connection.backup(memory)
    guard._decider.state._connection = memory
sent = os.open("sent", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
send = guard.wrap(lambda number: os.write(sent, f"{number} ".encode()), name="send")
print(flush=True)
sys.stdin.readline()
while True:
    for number in numbers:
        try:
            send(int(number))
        except RefusedError as error:
            assert error.request, error
    if once:
        break
"""


def grant(number):
    with Guard(POLICY, "state.db") as guard, Approvals("state.db") as approvals:
        with pytest.raises(RefusedError, match="needs an approval") as refused:
            guard.admit("send", {"number": number})
        approvals.grant(refused.value.request, seconds=3600)


def start(store, numbers, once=""):
    command = [sys.executable, "-c", AGENT, store, once, *map(str, numbers)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def release(agents):
    for agent in agents:
        assert agent.stdout.readline()
    for agent in agents:
        agent.stdin.close()
        agent.stdout.close()


def uses_across_kills(store, kills):
    chance = random.Random(4)
    for round in range(kills):
        for number in range(3 * round, 3 * round + 3):
            grant(number)
        agent = start(store, range(max(0, 3 * round - 6), 3 * round + 3))
        release([agent])
        if not round:  # on any machine, one kill comes after a use
            wait_until(Path("sent").read_text)
        time.sleep(chance.choice([0.002, 0.006, 0.02]) * chance.random())
        agent.kill()
        assert agent.wait() == -signal.SIGKILL
    release([agent := start(store, range(3 * kills), once="yes")])
    assert agent.wait() == 0
    return Counter(Path("sent").read_text().split())


def test_a_spent_approval_stays_spent_across_kills():
    uses = uses_across_kills("disk", KILLS)
    with Approvals("state.db") as approvals:
        spent = Counter(each.request for each in approvals.audit_log() if each.outcome == "approved")
    assert set(uses.values()) == set(spent.values()) == {1}
    # A kill between the spending and the tool wastes an approval, which is the safe side.
    assert len(spent) == 3 * KILLS >= len(uses) >= 2 * KILLS
    print(f"{KILLS} kills: {len(spent)} approvals spent, {len(uses)} used once, none twice")


def test_an_in_memory_store_fails_the_same_test():
    assert max(uses_across_kills("memory", 2).values()) > 1


@pytest.mark.parametrize(("store", "winners"), [("disk", 1), ("memory", 16)])
def test_one_of_sixteen_racing_processes_wins(store, winners):
    grant(7)
    release(agents := [start(store, [7], once="yes") for _ in range(16)])
    assert [agent.wait() for agent in agents] == [0] * 16
    assert Path("sent").read_text().split() == ["7"] * winners
