"""The firm's records: the log, how long text is kept, evidence, recall and rehearsal."""

from bot.commands.base import Command
from bot.commands.records import evidence, keeping, log, recall, rehearsal, witness

COMMANDS: tuple[type[Command], ...] = (
    evidence.Evidence,
    recall.RuleUsed,
    recall.RuleRecall,
    rehearsal.Rehearse,
    log.AuditSearch,
    log.AuditVerify,
    log.AuditExport,
    witness.AuditPublish,
    keeping.ShowRetention,
    keeping.SetRetention,
    keeping.Erase,
    keeping.PlaceHold,
    keeping.ReleaseHold,
)
