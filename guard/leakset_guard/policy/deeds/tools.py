"""The deeds of a call to any tool. Its name and the names of its arguments say what they are."""

import os
from collections.abc import Iterator
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_guard.policy.deeds.record import (
    MOST_PATHS,
    NAMES,
    READS,
    REPLACES,
    TOOL,
    VARIABLE,
    WRITES,
    Copy,
    Deeds,
    Read,
    Send,
    Sweep,
)
from leakset_guard.policy.deeds.scene import Scene, paths_from, without_scheme
from leakset_guard.policy.destinations.arguments import Unreadable, fields_of, text_of, values_of
from leakset_guard.policy.patterns import OR

# The coding agents' own tools. Any other tool may send anywhere.
_SHELLS = {
    *"Bash Shell PowerShell run_shell_command exec_command shell shell_command Monitor write_stdin".split()
}
_SEARCHES = {"Grep", "grep_search", "search_file_content"}
_FETCHES = {"WebFetch", "web_fetch", "Fetch", "webrun", "Monitor"}
_SHOW_FILES = {
    *"Read Edit MultiEdit NotebookEdit NotebookRead LSP read_file read_many_files replace view_image".split()
}
_SHOW_NONE = {
    *"""Write Delete Glob LS apply_patch write_file glob list_directory Agent Task AskUserQuestion BashOutput CronCreate
    CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree KillBash KillShell ListAgents
    ListMcpResourcesTool McpTaskCheck ReportFindings ScheduleWakeup SendMessage Skill SlashCommand StructuredOutput
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead TodoWrite ToolSearch Workflow
    list_mcp_resources list_mcp_resource_templates spawn_agent followup_task interrupt_agent list_agents wait_agent
    close_agent resume_agent send_input collaborationsend_message clocksleep exec wait tool_search list_agent_models
    update_plan request_user_input request_user_input_async send_message_to_user_async invoke_agent activate_skill
    ask_user enter_plan_mode exit_plan_mode get_internal_docs list_background_processes read_background_output
    save_memory update_topic write_todos complete_task ReadLints""".split()
}
SEPARATE_AGENT = "separate_agent"
"""A further name for a tool whose subagent may start with no history, and so is a way out."""

# Words in the names of tools and of their arguments.
_READING = {*"read get list search grep glob find view stat ls tree info lsp".split()}
_WRITING = {*"write edit patch replace create save append put update download".split()}
_REPLACING = {*"move rename delete remove copy link symlink chmod extract unzip sync mv rm cp".split()}
_OF_A_FILE_READER = {*_READING, *"file files text media multiple many content contents".split()}
_SHELL_TEXT = ("command", "cmd", "commandline", "commands", "chars")
_FOLDERS = {*"cwd workdir working repo repository project root workspace".split()}
_CODE = {*"code script sql query args arguments argv expression patch diff input function".split()}
_TARGETS = {*"destination dest dst target to output out save".split()}
_TEXT = {
    *"content contents string pattern prompt description message title label question text body summary comment".split()
}
_PATHS = {*"path paths file files filename attachment attachments source".split()}
_POWERSHELL_CODE = "(){}[]`"


def deeds_of(call: CallEvent, scene: Scene) -> Deeds:
    """The scene keeps them, so that they are found once for a policy and for the guard's own files."""
    if not (scene.latest and scene.latest[0] is call):
        scene.latest = call, _deeds_of(call, scene)
    return scene.latest[1]


def _deeds_of(call: CallEvent, scene: Scene) -> Deeds:
    deeds, names = Deeds(), call.tool.split(OR)
    own = set() if "." in names[0] or SEPARATE_AGENT in names else set(names)
    given = [call.args.get(each) for each in ("cwd", "workdir", "working_directory", "dir_path")]
    inside = [path for each in given if isinstance(each, str) for path in paths_from(scene.folders, each)]
    is_known = bool(own & (_SHELLS | _SEARCHES | _FETCHES | _SHOW_FILES | _SHOW_NONE))
    said = _words_of(names[0].partition(".")[2] or names[0])
    values = list(_values(call.args, ""))
    for name, value in values:
        if name.casefold() in _SHELL_TEXT and (name != "chars" or own):
            _of_line(value, inside or scene.folders, "PowerShell" in own, scene, deeds)
    shows = not is_known or bool(own & _SHOW_FILES)
    _of_arguments(call, values, said, [*scene.folders, *inside], shows, scene, deeds)
    if own & _SEARCHES:
        _of_search(call, scene, deeds)
    if own & _FETCHES:
        _of_fetch(call, scene, deeds)
    if not is_known or "WebSearch" in own:
        deeds.sends.append(Send(TOOL + call.tool))
    if deeds.is_too_large:
        deeds.give_up("the call", f"it has more than {MOST_PATHS:,} words that could name a file")
        return deeds
    in_name = said - {names[0].rpartition(".")[2].casefold()}
    is_file_reader = {"file", "files"} & in_name and in_name & _READING and in_name <= _OF_A_FILE_READER
    if is_file_reader and not is_known and not any("://" in each for _, each in values):
        deeds.fetches = deeds.sends[-1], deeds.reads
    return deeds


def _of_line(line: str, folders: list[str], is_powershell: bool, scene: Scene, deeds: Deeds) -> None:
    from leakset_guard.policy.deeds.commands import CommandReader

    reader = CommandReader(scene, deeds)
    if not is_powershell:
        reader.line(line, folders)
        return
    # Its plain commands read like those of any shell. All else is code.
    line = line.replace("\r\n", "\n").replace("\\", "/")
    is_code = any(each in line for each in _POWERSHELL_CODE) or " //" in line.replace("'", "").replace(
        '"', ""
    )
    if is_code or "$" in line:
        deeds.sends += [Send(f"{TOOL}PowerShell", why="runs code, which may send anywhere")] * is_code
        reader.code(line, folders, f"{TOOL}PowerShell")
    if any(
        each.strip("*/") == "env:" for each in line.casefold().replace(";", " ").replace("|", " ").split()
    ):
        deeds.reads.append(Read(f"{VARIABLE}*"))
    reader.line(
        line.translate(str.maketrans("(){}[]`", ";;;;;; ")).replace(";", "\n") if is_code else line, folders
    )


def _of_arguments(
    call: CallEvent,
    values: list[tuple[str, str]],
    said: set[str],
    folders: list[str],
    shows: bool,
    scene: Scene,
    deeds: Deeds,
) -> None:
    is_built_in = "." not in call.tool.partition(OR)[0]
    by_words = ((REPLACES, _REPLACING), (WRITES, _WRITING), (READS, _READING))
    does = next((how for how, words in by_words if said & words), NAMES)
    does = REPLACES if {"source", "destination"} <= call.args.keys() and does != READS else does
    start, targets, named = len(deeds.reads), list[str](), list[str]()
    for name, value in values:
        about = _words_of(name)
        is_text = about & _TEXT and not about & {"path", "file"}
        if name.casefold() in _SHELL_TEXT or value.startswith(("http://", "https://")):
            continue
        if is_text and (is_built_in or "/" not in value):
            continue
        how = max(does, WRITES) if about & _TARGETS else does
        paths = paths_from(folders, without_scheme(value))
        deeds.touch(min(how, NAMES) if about & _FOLDERS else how, paths)
        (targets if about & _TARGETS else named).extend(paths * bool(about & (_PATHS | _TARGETS)))
        if shows and not about & _TARGETS:
            deeds.reads += [
                Read(path) for each in _files_in(value, about) for path in scene.expanded(folders, each)
            ]
        if about & _CODE and does != READS and not (is_built_in and does == WRITES):
            from leakset_guard.policy.deeds.code import note_names

            heard = deeds if shows and not is_text else Deeds()
            note_names(value, folders, heard)
            for path, level in list(heard.touches.items()) if heard is not deeds else ():
                deeds.touch(level, [path])
    if does >= WRITES:
        text = "\n".join(value for name, value in values if "old" not in _words_of(name))
        reads = deeds.reads[start:] if targets else []
        deeds.copies += [Copy(each, reads, text, is_tree=True) for each in targets or named]


def _files_in(value: str, about: set[str]) -> list[str]:
    """A server may take several in one string. A sentence that ends in a file's name is none."""
    parts = [without_scheme(each.strip(" []\"'@")) for each in value.split(",")] if len(value) < 4096 else []
    is_path = bool(about & _PATHS)
    return [each for each in parts if is_path or " " not in each or each.startswith(("/", "~", "./"))]


def _of_search(call: CallEvent, scene: Scene, deeds: Deeds) -> None:
    def texts(*arguments: str) -> list[str]:
        return [each for name in arguments for each in values_of(call.args, name) if isinstance(each, str)]

    globs = [each for text in texts("glob", "include", "include_pattern") for each in text.split()]
    globs += [f"*.{each}" for each in texts("type") if each in ("py", "go", "js", "ts", "java", "md", "css")]
    names = [each for each in globs if not each.startswith("!")]
    sweep = Sweep(names, texts("pattern"), () if names else ["ignored"])
    starts = texts("path", "file_path", "dir_path") or ["."]
    deeds.reads += [Read(path, sweep) for each in starts for path in paths_from(scene.folders, each)]


def _of_fetch(call: CallEvent, scene: Scene, deeds: Deeds) -> None:
    urls = [each for name in ("url", "ws.url") for each in values_of(call.args, name)]
    for url in urls:
        if isinstance(url, str) and url.casefold().startswith("file:"):
            deeds.reads += map(Read, paths_from(scene.folders, without_scheme(url)))
        deeds.sends.append(Send(TOOL + call.tool, "" if isinstance(url, Unreadable) else url))
    if not urls and call.tool.partition(OR)[0] not in ("Monitor", "webrun"):
        deeds.sends.append(Send(TOOL + call.tool))


def _words_of(name: str) -> set[str]:
    spaced = "".join(f" {each}" if each.isupper() else each if each.isalnum() else " " for each in name)
    return {*spaced.casefold().split(), name.casefold()}


def _values(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each text with the name of its argument. Below the top, a key may be a path too."""
    if isinstance(value, str | os.PathLike):
        yield name, text_of(value) or ""
    elif (fields := fields_of(value)) is not None:
        for key, inner in fields.items():
            yield from [(name, key)] if name and isinstance(key, str) else ()
            yield from _values(inner, str(key))
    elif isinstance(value, list | tuple):
        if name.casefold() in _SHELL_TEXT and all(isinstance(each, str) for each in value):
            import shlex

            yield name, shlex.join(value)
        for inner in value:
            yield from _values(inner, name)
