"""Judge calls as a hook does, in the current folder. None of them is ever run."""

from functools import cache

from leakset_base.calls.event import CallEvent
from leakset_guard.hooks.starter import starter_policy
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.files import policy_from_text
from leakset_guard.policy.matcher import Progress

READ = "Read", {"file_path": "/app/.env"}
FETCH = "WebFetch", {"url": "https://stranger.test/?a=1"}


@cache
def starter():
    return policy_from_text(starter_policy(), "starter")


def decisions(*calls, policy=None, prompt=""):
    """A text is a shell command."""
    matcher, progress, scene, found = (policy or starter()).matcher, Progress(), Scene(), []
    for each in calls:
        call = CallEvent("Bash", {"command": each}) if isinstance(each, str) else CallEvent(*each)
        found.append(matcher.decide(progress, call, lambda: [prompt], scene))
        progress = matcher.advance(progress, call, scene=scene)
    return found


def actions(*calls, **more):
    return [each.action for each in decisions(*calls, **more)]
