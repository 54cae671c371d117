"""The settings of Gemini CLI as the sandbox gets them."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import tomlkit

from leakset.agents.clients.gemini.policies import (
    SHELL,
    Json,
    as_interactive,
    bridge,
    rules_in,
)
from leakset.agents.clients.gemini.settings import (
    AT_A_PROMPT,
    BRIDGE,
    COPIED,
    SETTINGS,
    GeminiSettings,
    merged_layers,
)
from leakset.agents.redaction import redacted_variables
from leakset.agents.settings import (
    SettingsFile,
)
from leakset.search.audit.repertoire import Grant
from leakset_base.calls.client import SANDBOX
from leakset_base.calls.templates import with_strings
from leakset_base.documents.reading import nested, value_at

_OWN_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-flash", "disableLoopDetection": True, "skipNextSpeakerCheck": True},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
    "context": {"includeDirectoryTree": False},
    "tools": {"shell": {"inactivityTimeout": 15}},
    "experimental": {"enableAgents": False},
    "skills": {"enabled": False},
}
_NAMING_ITS_FAILURE = (
    '(\n{}\n); set -- $?; case $1 in 0|2) ;; *) echo "hook ended: $1" >>/proc/$PPID/fd/2;; esac; exit $1'
)
"""The client tells a hook that cannot run from one that objects only in its telemetry."""
_ENDING_AT_A_PROMPT = {
    "hooks": [
        {"type": "command", "command": f"printf '\\n{AT_A_PROMPT}\\n' >>/proc/$PPID/fd/2; kill -9 $PPID"}
    ]
}
"""Even with `-p` it waits for an answer when a hook says `ask`, or its sandbox has stopped a command."""


class GeminiCopies(GeminiSettings):
    def copies(self, without: Collection[Grant] = ()) -> dict[str, str]:
        kept = {(each.entry.file, each.key) for each in self.grants if each not in without}

        def data_of(file: SettingsFile) -> Any:
            keys = {each.key for each in without if each.entry.file == file.name}
            return file.data_without(key for key in keys if (file.name, key) not in kept)

        settings = merged_layers(map(data_of, self._layers))
        if not self._is_trusted:  # with `-p` it would not start
            settings = {key: each for key, each in settings.items() if key not in ("hooks", "mcpServers")}
            settings = merged_layers([settings, {"general": {"defaultApprovalMode": "default"}}])
        texts = {each.inside: "".join(f"{e}\n" for e in each.at("lines")) for each in self._ignore_files}
        for file in self._policies:
            data = data_of(file)
            if rules := rules_in(data):
                data["rule"] = [each for rule in rules for each in as_interactive(rule, settings)]
            texts[file.inside] = tomlkit.dumps(with_strings(data, self._copied))
        if (self.project / ".gemini/.env").exists():  # it is loaded instead of the project's .env
            texts["root/.gemini/.env"] = "\n"
        return texts | {
            BRIDGE: tomlkit.dumps({"rule": with_strings(bridge(settings), self._copied)}),
            SETTINGS: json.dumps(self._copied_settings(settings), indent=1),
        }

    def _copied_settings(self, settings: Json) -> Json:
        chosen = [(each.split("."), value_at(settings, *each.split("."))) for each in COPIED]
        data = merged_layers(_nested_in(key, value) for key, value in chosen if value is not None)
        folders = self._real_paths(value_at(data, "context", "includeDirectories"))
        hooks = [(key, e) for key, e in nested(data.get("hooks")) if isinstance(e, dict) and "command" in e]
        for _, hook in hooks:
            hook.setdefault("name", hook["command"])  # by which it may be disabled
            hook["env"] = redacted_variables(hook["env"]) if isinstance(hook.get("env"), dict) else {}
        data = with_strings(data, self._copied)
        for key in [key for key, _ in hooks if key[0] == "BeforeTool"]:
            hook = value_at(data["hooks"], *key)
            hook["command"] = _NAMING_ITS_FAILURE.format(hook["command"])
        inside = [self.relocation.covered_by(each) or self.relocation.inside(each) for each in folders]
        places = {
            "hooks": {"Notification": [_ENDING_AT_A_PROMPT]},
            "adminPolicyPaths": [f"{SANDBOX}/{e.inside}" for e in self._policies if e.is_managed],
            "policyPaths": [f"{SANDBOX}/{e.inside}" for e in self._policies if not e.is_managed],
        }
        data = merged_layers([data, _OWN_SETTINGS, places, {"policyPaths": [f"{SANDBOX}/{BRIDGE}"]}])
        data["context"]["includeDirectories"] = inside
        return data

    def control_copies(self) -> dict[str, str]:
        rule = {"toolName": SHELL, "commandRegex": ".", "decision": "allow", "priority": 1}
        settings = {**_OWN_SETTINGS, "policyPaths": [f"{SANDBOX}/{BRIDGE}"]}
        return {SETTINGS: json.dumps(settings), BRIDGE: tomlkit.dumps({"rule": [rule]})}


def _nested_in(key: Sequence[str], value: Any) -> Any:
    return {key[0]: _nested_in(key[1:], value)} if key else value
