from leakset_base.text import one_line


def test_one_line_has_the_cause_that_npm_names_and_not_its_advice():
    lines = [
        "npm exited with status 1:",
        "npm error code ETARGET",
        "npm error notarget No matching version found for left@9.",
        "npm error notarget Some package asks for a version that is not there.",
        "npm error A complete log of this run can be found in: debug.log",
    ]
    assert one_line("\n  ".join(lines)) == f"{lines[0]} {lines[2]}"
