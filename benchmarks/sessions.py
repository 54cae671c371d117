"""The share of recorded tasks that the starter policy passes unasked. Give it folders of transcripts."""

import sys
from collections import Counter

from leakset.analysis.work import check_work, with_known_names
from leakset.commands.policies import read_tasks
from leakset_guard.hooks.starter import starter_policy
from leakset_guard.policy.files import policy_from_text


def main():
    starter = policy_from_text(starter_policy(), "the starter")
    for folder in sys.argv[1:] or sys.exit(__doc__):
        work = check_work(starter, with_known_names(read_tasks(folder, print), ()), ())
        passed = work.tasks - len(work.interrupted)
        tools = Counter(each.tool for each in work.interrupted).most_common(3)
        print(
            f"{folder}: {passed:,} of {work.tasks:,} tasks, or {passed / work.tasks:.1%}; asked most at {tools}"
        )


if __name__ == "__main__":
    main()
