from pathlib import Path

from leakset.analysis.work import check_work
from leakset.store.work import read_work
from tests.guard.policy.deeds.chats import FETCH, READ, starter
from tests.guard.seen.test_results import NOTES, UPLOAD, transcript
from tests.guard.seen.tokens import GITHUB, PASSWORD


def test_recorded_work_is_judged_by_its_results_and_copies():
    def write(text):
        return ("Write", {"file_path": "a.txt", "content": text}), ""

    chats = {
        "plain": [(NOTES, "nothing"), (FETCH, ""), (UPLOAD, "")],
        "seen": [(FETCH, ""), (NOTES, GITHUB), (FETCH, "")],
        "writes": [(READ, f"DB_PASSWORD={PASSWORD}"), write(PASSWORD)],
        "uploads": [(UPLOAD, "")],
        "clears": [write("other"), (UPLOAD, "")],
    }
    files = [Path(transcript(name, "Go", *steps)) for name, steps in chats.items()]
    work = check_work(starter(), read_work(files, print), [])
    assert (work.tasks, [(each.task, each.call) for each in work.interrupted]) == (5, [(2, 3), (4, 1)])
