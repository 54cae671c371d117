"""The coding agents' own tools and their arguments, as a hook is told of them."""

from leakset_guard.policy.signatures import Signature


def _tools(text: str) -> dict[str, Signature]:
    """`NAME(ARGUMENT …)`. A bare name may have any argument, and so may one with a `*` among them."""
    tools = {}
    for entry in text.replace("\n", " ").split(","):
        name, bracket, arguments = entry.strip(" )").partition("(")
        listed = arguments.split() if bracket else ["*"]
        tools[name] = (*listed, *(f"{each}.*" for each in listed if each != "*"))
    return tools


BUILT_IN = {
    "claude-code": _tools(
        """
        Agent(description prompt subagent_type model effort run_in_background name team_name mode isolation),
        Bash(command timeout description run_in_background dangerouslyDisableSandbox),
        PowerShell(command timeout description run_in_background dangerouslyDisableSandbox),
        Monitor(description timeout_ms command ws), Read(file_path offset limit pages allow_large),
        Write(file_path content), Edit(file_path old_string new_string replace_all),
        NotebookEdit(notebook_path cell_id new_source cell_type edit_mode), Glob(pattern path),
        Grep(pattern path glob output_mode -B -A -C context -n -i -o type head_limit offset multiline),
        WebFetch(url prompt offset), WebSearch(query allowed_domains blocked_domains), Skill(skill args),
        SendMessage(to summary message notify_when_idle), CronCreate(cron prompt recurring durable),
        Artifact, AskUserQuestion, CronDelete, CronList, EnterPlanMode, EnterWorktree, ExitPlanMode, ExitWorktree,
        ListAgents, ListMcpResourcesTool, LSP, McpTaskCheck, ReadMcpResourceTool, RemoteTrigger, ReportFindings,
        ScheduleWakeup, TaskCreate, TaskGet, TaskList, TaskStop, TaskUpdate, TodoWrite, ToolSearch, Workflow
        """
    ),
    "codex": _tools(
        """
        Bash(command), apply_patch(file_path patch), view_image(path), read_mcp_resource(server uri),
        list_mcp_resources, list_mcp_resource_templates, webrun, spawn_agent, collaborationspawn_agent,
        collaborationfollowup_task, collaborationinterrupt_agent, collaborationlist_agents,
        collaborationsend_message, collaborationwait_agent, clocksleep, exec, wait, write_stdin, tool_search,
        list_agent_models, request_user_input_async, send_message_to_user_async
        """
    ),
    "gemini": _tools(
        """
        run_shell_command(command description dir_path is_background delay_ms),
        read_file(file_path start_line end_line), write_file(file_path content),
        replace(file_path instruction old_string new_string allow_multiple),
        glob(pattern dir_path case_sensitive respect_git_ignore respect_gemini_ignore),
        grep_search(pattern dir_path include_pattern exclude_pattern names_only max_matches_per_file
            total_max_matches *),
        list_directory(dir_path ignore file_filtering_options), web_fetch(prompt url), google_web_search(query),
        invoke_agent(agent_name prompt wait_for_previous), activate_skill, ask_user, enter_plan_mode,
        exit_plan_mode, get_internal_docs, list_background_processes, list_mcp_resources, read_background_output,
        read_many_files, read_mcp_resource, update_topic, write_todos
        """
    ),
    "cursor": _tools(
        """
        Shell(command *), Read(file_path *), Grep(file_path *), WebFetch(url *), Write, Delete, WebSearch, Fetch,
        FetchMcpResource, Task
        """
    ),
}
NAMES = frozenset(name for tools in BUILT_IN.values() for name in tools)
SEEN_AS = {"exec_command": "Bash"}
"""What a model calls a tool for which the hook is told another name."""
