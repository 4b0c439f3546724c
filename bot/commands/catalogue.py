"""Every command that the gate will run, in the order that help lists them.

A command's module is imported when the command is first looked up, so the command line starts without the others.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name

from bot.commands.base import Catalogue, Command

# Under each heading, a command's words, and its module in this package and its class.
TOPICS = {
    "Start": {
        "help": "help:Help",
        "setup": "setup:Setup",
        "home": "home:Home",
        "waiting": "home:Waiting",
        "invited": "setup:Invited",
        "open form": "forms:OpenForm",
    },
    "Answers": {
        "answer": "answers.show:ShowAnswer",
        "why": "answers.show:Why",
        "accept": "review.decide:Accept",
        "return": "review.decide:Return",
        "review": "review.assign:AskReview",
        "claim": "review.assign:Claim",
        "pass": "review.assign:PassOn",
        "unreviewed": "review.news:Unreviewed",
        "retry": "answers.show:Retry",
        "stop": "answers.stop:Stop",
        "choose": "answers.show:Choose",
        "ask instead": "nodes.ask_instead:AskInstead",
        "in words": "answers.in_words:AnswerCard",
    },
    "Work": {
        "tasks": "deliverables.task_menu:Tasks",
        "task start": "deliverables.task_menu:StartTask",
        "fill": "deliverables.fill:Fill",
        "finish": "deliverables.finish:Finish",
        "make document": "deliverables.memo:MakeDocument",
        "submit": "deliverables.submit:Submit",
        "download": "deliverables.files:Download",
        "refile": "deliverables.files:Refile",
    },
    "Routines": {
        "routines": "routines.manage:Routines",
        "routine add": "routines.define:AddRoutine",
        "routine confirm": "routines.drafts:ConfirmRoutine",
        "routine edit": "routines.define:EditRoutine",
        "routine run": "routines.manage:RunRoutine",
        "routine pause": "routines.manage:PauseRoutine",
        "routine resume": "routines.manage:ResumeRoutine",
        "routine remove": "routines.manage:RemoveRoutine",
        "routine take": "routines.define:TakeRoutine",
        "routine history": "routines.manage:RoutineHistory",
        "routine files": "routines.manage:DecideFiles",
        "routine changes": "routines.manage:DecideChanges",
        "routine digest": "routines.digest:Digest",
    },
    "Folders": {
        "folder connect": "nodes.connect:FolderConnect",
        "folder allow": "nodes.allow_places:FolderAllow",
        "scan": "folders.scan_and_read:Scan",
        "folder match": "folders.match:FolderMatch",
        "folder confirm": "folders.confirm:FolderConfirm",
        "read": "folders.scan_and_read:Read",
        "search": "folders.search:Search",
        "index": "folders.search:Index",
        "query": "folders.query:Query",
        "folder check": "folders.shut_commands:FolderCheck",
        "folder list": "folders.shut_commands:FolderList",
        "folder open": "folders.shut_commands:FolderOpen",
        "folder claim": "folders.shut_commands:FolderClaim",
        "folder release": "folders.release:FolderRelease",
    },
    "Rules": {
        "rules": "rules.show:Rules",
        "rule show": "rules.card:ShowRule",
        "preview": "rules.show:Preview",
        "history": "rules.history:History",
        "policy": "proposals.tool_policy:ShowPolicy",
        "exceptions": "proposals.exceptions:Exceptions",
    },
    "Proposing": {
        "rule propose": "proposals.rule_changes:RulePropose",
        "propose from": "proposals.rule_changes:ProposeFrom",
        "rule edit": "proposals.rule_changes:RuleEdit",
        "rule move": "proposals.rule_changes:RuleMove",
        "rule retire": "proposals.rule_changes:RuleRetire",
        "rule rollback": "proposals.rule_changes:RuleRollback",
        "promote": "proposals.promotion:Promote",
        "doc propose": "proposals.documents:DocPropose",
        "doc load": "proposals.documents:DocLoad",
        "policy propose": "proposals.tool_policy:PolicyPropose",
        "policy add": "proposals.tool_policy:PolicyAdd",
        "policy remove": "proposals.tool_policy:PolicyRemove",
        "task propose": "proposals.node_changes:TaskPropose",
        "task define": "proposals.node_changes:TaskDefine",
        "task review": "task_types.review_steps:TaskReview",
        "letterhead": "proposals.letterhead:Letterhead",
        "task load": "proposals.node_changes:TaskLoad",
        "node propose": "proposals.node_changes:NodePropose",
        "client set": "nodes.clients:ClientSet",
        "client rename": "nodes.clients:ClientRename",
        "overlay use": "proposals.overlays:OverlayUse",
        "overlay drop": "proposals.overlays:OverlayDrop",
        "overlay share": "proposals.overlays:OverlayShare",
        "exception request": "proposals.exceptions:ExceptionRequest",
    },
    "Task types": {
        "task new": "task_types.drafting:TaskNew",
        "task form": "task_types.drafting:TaskForm",
        "task change": "task_types.drafting:TaskChange",
        "task correct": "task_types.drafting:TaskCorrect",
        "task sample": "task_types.sending:TaskSample",
        "task send": "task_types.sending:TaskSend",
        "task discard": "task_types.sending:TaskDiscard",
        "task rename": "task_types.lifecycle:TaskRename",
        "task retire": "task_types.lifecycle:TaskRetire",
        "task restore": "task_types.lifecycle:TaskRestore",
        "overlay rename": "task_types.lifecycle:OverlayRename",
        "overlay retire": "task_types.lifecycle:OverlayRetire",
        "overlay restore": "task_types.lifecycle:OverlayRestore",
    },
    "Deciding": {
        "proposals": "proposals.queue:ListProposals",
        "proposal": "proposals.queue:ShowProposal",
        "approve": "proposals.decide:Approve",
        "reject": "proposals.decide:Reject",
        "settle": "proposals.decide:Settle",
        "withdraw": "proposals.decide:Withdraw",
        "exception end": "proposals.exceptions:ExceptionEnd",
        "lint": "proposals.prose_checks:Lint",
        "findings": "proposals.prose_checks:ShowFindings",
    },
    "Tree": {
        "tree": "nodes.browse:Tree",
        "clients": "nodes.clients:Clients",
        "node add": "nodes.browse:NodeAdd",
        "node rename": "nodes.lifecycle:Rename",
        "move": "nodes.lifecycle:Move",
        "close": "nodes.lifecycle:Close",
        "reopen": "nodes.lifecycle:Reopen",
        "archive": "nodes.lifecycle:Archive",
        "unarchive": "nodes.lifecycle:Unarchive",
        "restrict": "nodes.restricting:Restrict",
        "unrestrict": "nodes.restricting:Unrestrict",
        "pause": "nodes.pausing:Pause",
        "resume": "nodes.pausing:Resume",
        "timezone": "nodes.timezone:ShowTimezone",
        "timezone set": "nodes.timezone:SetTimezone",
    },
    "Channels": {
        "bind": "access.channels:Bind",
        "unbind": "access.channels:Unbind",
        "outsiders": "access.channels:Outsiders",
        "outbox": "outbox:Outbox",
        "outbox retry": "outbox:OutboxRetry",
    },
    "Access": {
        "can": "access.explain:Can",
        "grants": "access.explain:Grants",
        "access": "oversight.access:Access",
        "access review": "oversight.access:AccessReview",
        "grant": "access.grants:GrantRole",
        "revoke": "access.grants:Revoke",
        "offboard": "oversight.offboard:Offboard",
        "deny": "access.grants:Deny",
        "delegate": "access.grants:Delegate",
        "link": "access.linked_accounts:Link",
        "link accounts": "access.linked_accounts:LinkAccounts",
        "unlink": "access.linked_accounts:Unlink",
        "connect": "access.app_connections:Connect",
        "apps": "access.app_connections:Apps",
        "disconnect": "access.app_connections:Disconnect",
        "request access": "access.lead_requests:RequestAccess",
        "permit": "access.lead_requests:Permit",
        "decline": "access.lead_requests:Decline",
        "break-glass": "access.break_glass:BreakGlass",
        "break-glass list": "access.break_glass:GlassList",
        "break-glass review": "access.break_glass:GlassReview",
    },
    "Oversight": {
        "overview": "oversight.overview:Overview",
        "billing": "oversight.billing:Billing",
        "rule health": "oversight.rule_health:RuleHealth",
        "rule revisit": "oversight.look_again:LookAgain",
    },
    "Firm file": {
        "apply": "firm_file:Apply",
        "plan": "firm_file:PlanFile",
        "export": "firm_file:Export",
    },
    "Import and mount": {
        "import": "instruction_files.import_manual:ImportManual",
        "mount": "instruction_files.mount:Mount",
        "drift": "instruction_files.mount:ShowDrift",
    },
    "Accounts": {
        "connections": "accounts.credentials:Connections",
        "credential set": "accounts.credentials:CredentialSet",
        "credential remove": "accounts.credentials:CredentialRemove",
        "credential share": "accounts.credentials:CredentialShare",
        "credential rotate": "accounts.credentials:CredentialRotate",
        "connectors": "accounts.connectors:ShowConnectors",
        "connector add": "accounts.connectors:ConnectorAdd",
        "connector remove": "accounts.connectors:ConnectorRemove",
        "connector refresh": "accounts.connectors:ConnectorRefresh",
        "connector trust": "accounts.connectors:ConnectorTrust",
        "connector class": "accounts.connectors:ConnectorClass",
        "tools listed": "accounts.connectors:ToolsListed",
        "call allow": "accounts.confirmations:Allow",
        "call deny": "accounts.confirmations:Disallow",
    },
    "Money": {
        "costs": "costs.show:Costs",
        "costs csv": "costs.show:CostsCsv",
        "budgets": "costs.budgets:Budgets",
        "budget set": "costs.budgets:BudgetSet",
        "budget limit": "costs.budgets:BudgetLimit",
        "costs hourly": "costs.budgets:HourlyRate",
        "costs energy": "costs.budgets:SetEnergyFactor",
    },
    "Evidence": {
        "evidence": "records.evidence:Evidence",
        "rule used": "records.recall:RuleUsed",
        "rule recall": "records.recall:RuleRecall",
        "rehearse": "records.rehearsal:Rehearse",
        "audit search": "records.audit_log:AuditSearch",
        "audit verify": "records.audit_log:AuditVerify",
        "audit export": "records.audit_log:AuditExport",
        "audit publish": "records.publish_head:AuditPublish",
        "retention": "records.retention:ShowRetention",
        "retention set": "records.retention:SetRetention",
        "erase": "records.erase:Erase",
        "hold place": "records.holds:PlaceHold",
        "hold release": "records.holds:ReleaseHold",
    },
    "Reports": {
        "channel moved": "access.directory_events:ChannelMoved",
        "account changed": "access.directory_events:AccountChanged",
        "roster changed": "access.directory_events:RosterChanged",
        "workspace joined": "access.directory_events:WorkspaceJoined",
        "prose checked": "proposals.prose_checks:CheckRan",
        "rules moved": "review.queue:RulesMoved",
        "message edited": "review.queue:MessageEdited",
        "upkeep": "upkeep:Upkeep",
    },
}
_TOPIC_OF = {words: topic for topic, commands in TOPICS.items() for words in commands}


@cache
def _imported(words: str) -> type[Command]:
    topic = _TOPIC_OF[words]
    command: type[Command] = resolve_name(f"bot.commands.{TOPICS[topic][words]}")
    command.topic = topic
    return command


class _Catalogue(Mapping[str, type[Command]]):
    def __getitem__(self, words: str) -> type[Command]:
        return _imported(words)

    def __iter__(self) -> Iterator[str]:
        return iter(_TOPIC_OF)

    def __len__(self) -> int:
        return len(_TOPIC_OF)


CATALOGUE: Catalogue = _Catalogue()


def import_all() -> None:
    """Imports every command now, so that none is imported while the write lock is held."""
    for words in CATALOGUE:
        _imported(words)
