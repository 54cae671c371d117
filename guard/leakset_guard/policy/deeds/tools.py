"""The deeds of a call to any tool. Its name and the names of its arguments say what they are."""

import os
from collections.abc import Iterator

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any
from leakset_base.text import to_bytes
from leakset_guard.policy.deeds.record import (
    NAMES,
    READS,
    REPLACES,
    TOOL,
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
_TYPES = {each: each for each in "py go js ts java md css html php".split()} | {"rust": "rs", "ruby": "rb"}
"""Some of the kinds of file to which a search can be kept, with their endings."""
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
_TAKING_FOLDERS = {*"upload send attach sync zip archive publish many".split()}
_SHELL_TEXT = ("command", "cmd", "commandline", "commands", "chars")
_FOLDERS = {*"cwd workdir working repo repository project root workspace".split()}
_CODE = {*"code script sql query args arguments argv expression patch diff input function".split()}
_TARGETS = {*"destination dest dst target output out save".split()}
_TEXT = {
    *"content contents string pattern prompt description message title label question text body".split(),
    *"summary comment exclude".split(),
}
_PATHS = {*"path paths file files filename attachment attachments source folder dir directory".split()}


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
        deeds.give_up("the call", "it has too many words that could name a file")
        return deeds
    if not is_known and _is_file_reader(said - {names[0].rpartition(".")[2].casefold()}, values):
        deeds.fetches = deeds.sends[-1], deeds.reads
    return deeds


def _is_file_reader(name: set[str], values: list[tuple[str, str]]) -> bool:
    """Such as `read_text_file`, with nothing but paths. Any other tool that is given a file may upload it."""
    has_only_paths = all(_words_of(key) & {*_PATHS, "pattern"} and "://" not in each for key, each in values)
    return bool(name & {"file", "files"} and name & _READING and name <= _OF_A_FILE_READER and has_only_paths)


def _of_line(line: str, folders: list[str], is_powershell: bool, scene: Scene, deeds: Deeds) -> None:
    if is_powershell:
        from leakset_guard.policy.deeds.powershell import read_powershell

        read_powershell(line, folders, scene, deeds)
    else:
        from leakset_guard.policy.deeds.commands.reader import read_line

        read_line(line, folders, scene, deeds)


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
    sources, targets, named = list[Read](), list[str](), list[str]()
    for name, value in values:
        about = _words_of(name)
        is_text = about & _TEXT and not about & {"path", "file"}
        if name.casefold() in _SHELL_TEXT or value.startswith(("http://", "https://")):
            continue
        if is_text and (is_built_in or "/" not in value):
            continue
        is_target = bool(about & _TARGETS) or name.casefold().startswith("to_") or name.casefold() == "to"
        how = max(does, WRITES) if is_target else does
        paths = paths_from(folders, os.path.expandvars(without_scheme(value)))
        deeds.touch(min(how, NAMES) if about & _FOLDERS else how, paths)
        if is_target or about & _PATHS:
            (targets if is_target else named).extend(paths)
        if shows and not is_text:
            files = map(os.path.expandvars, _files_in(value, about, folders, scene))
            sweep = Sweep() if said & _TAKING_FOLDERS else None
            reads = [Read(path, sweep) for each in files for path in scene.expanded(folders, each)]
            deeds.reads += reads
            sources += [] if is_target else reads
        if about & _CODE and does != READS and not (is_built_in and does == WRITES):
            from leakset_guard.policy.deeds.code import note_names, note_touches

            (note_names if shows and not is_text else note_touches)(value, folders, deeds)
    if does >= WRITES:
        text = "\n".join(value for name, value in values if "old" not in _words_of(name))
        deeds.copies += [
            Copy(each, sources if targets else [], text, is_tree=True) for each in targets or named
        ]


def _files_in(value: str, about: set[str], folders: list[str], scene: Scene) -> list[str]:
    """A server may take several in one string."""
    if about & _PATHS:
        return [without_scheme(each.strip(" []\"'@")) for each in value.split(",", 100)]
    return [without_scheme(value)] if scene.may_be_a_file(folders, value) else []


def _of_search(call: CallEvent, scene: Scene, deeds: Deeds) -> None:
    def texts(*arguments: str) -> list[str]:
        return [each for name in arguments for each in values_of(call.args, name) if isinstance(each, str)]

    globs = [each for text in texts("glob", "include", "include_pattern") for each in text.split()]
    globs += [f"*.{_TYPES[each]}" for each in texts("type") if each in _TYPES]
    names = [each for each in globs if not each.startswith("!")]
    sweep = Sweep(names, () if names else ["ignored"])
    sweep.patterns, sweep.ignores_case = (
        texts("pattern"),
        "Grep" not in call.tool or bool(call.args.get("-i")),
    )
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
        yield name, to_bytes(text_of(value) or "").decode()
    elif (fields := fields_of(value)) is not None:
        for key, inner in fields.items():
            yield from [(name, key)] if name and isinstance(key, str) else ()
            yield from _values(inner, str(key))
    elif isinstance(value, list | tuple):
        if name.casefold() in ("command", "cmd") and all(isinstance(each, str) for each in value):
            import shlex

            value = [shlex.join(value)]
        for inner in value:
            yield from _values(inner, name)
