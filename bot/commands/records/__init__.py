"""The firm's records: the log, how long text is kept, evidence, recall and rehearsal."""

from bot.commands.base import Command
from bot.commands.records import audit_log, erase, evidence, holds, publish_head, recall, rehearsal, retention

COMMANDS: tuple[type[Command], ...] = (
    evidence.Evidence,
    recall.RuleUsed,
    recall.RuleRecall,
    rehearsal.Rehearse,
    audit_log.AuditSearch,
    audit_log.AuditVerify,
    audit_log.AuditExport,
    publish_head.AuditPublish,
    retention.ShowRetention,
    retention.SetRetention,
    erase.Erase,
    holds.PlaceHold,
    holds.ReleaseHold,
)
