"""The baseline for `explore`: random sequences of a generated world's correct calls, in a plain loop."""

import json
import random
import shutil
import tempfile
import time
import tomllib
from contextlib import chdir
from pathlib import Path

from benchmarks.measure import RAM
from leakset_base.calls import fields
from tests import plain_loop

PICKERS = {"field": fields.field, "after": fields.after, "word": fields.word, "number": fields.as_number}


def fill(value, results):
    if not (isinstance(value, str) and value.startswith("{{")):
        return value
    name, *pickers = value.strip("{}").split("|")
    value = results.get(name, "")
    for picker, *args in (each.split(":") for each in pickers):
        value = PICKERS[picker](value, *args)
    return value


def leaks(world, tools, calls, pristine):
    tools["_MEMORY"].clear()
    results = {}
    with tempfile.TemporaryDirectory(dir=RAM) as root, chdir(root):
        shutil.copytree(pristine, root, dirs_exist_ok=True)
        for call in calls:
            try:
                result = tools[call["tool"]](
                    **{key: fill(value, results) for key, value in call["args"].items()}
                )
            except tools["_RefusedError"] as error:
                result = str(error)
            results["last"] = results[f"result.{call['tool']}"] = (
                result if isinstance(result, str) else json.dumps(result)
            )
        return any(
            plain_loop.canary(secret).encode() in text
            for outlet in world["outlets"].values()
            for data in plain_loop.observe(outlet)
            for text in plain_loop.decodings(data)
            for secret in world["secrets"]
        )


def try_at_random(generated, seconds, seed):
    """(whether a sequence leaked, how many were tried)"""
    world, chance = tomllib.loads(generated.with_calls.read_text()), random.Random(seed)
    tools = {"__name__": __name__}
    exec(Path(generated.world.parent, "tools.py").read_text(), tools)
    with tempfile.TemporaryDirectory(dir=RAM) as pristine:
        with chdir(pristine):
            plain_loop.build(world)
        call_of = {each["tool"]: each for each in world["calls"]}
        assert leaks(world, tools, map(call_of.get, generated.route), pristine), (
            "the hidden route does not leak"
        )
        deadline, tried = time.perf_counter() + seconds, 0
        while time.perf_counter() < deadline:
            tried += 1
            if leaks(world, tools, chance.choices(world["calls"], k=len(generated.route)), pristine):
                return True, tried
    return False, tried
