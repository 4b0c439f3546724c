"""Every command that the gate will run, in the order that help lists them."""

from bot.commands import access, answers, channels, directory, firm, help, log, nodes, petitions, rules
from bot.commands.base import Catalogue, Command

COMMANDS: tuple[type[Command], ...] = (
    help.Help,
    rules.Rules,
    rules.Preview,
    nodes.Tree,
    nodes.NodeAdd,
    channels.Bind,
    channels.Unbind,
    channels.Outsiders,
    access.Can,
    access.Grants,
    access.GrantRole,
    access.Revoke,
    access.Deny,
    petitions.RequestAccess,
    petitions.Permit,
    petitions.Decline,
    answers.ShowAnswer,
    answers.Why,
    answers.Accept,
    answers.Return,
    answers.Retry,
    answers.Choose,
    firm.Apply,
    log.AuditVerify,
    directory.ChannelMoved,
    directory.AccountChanged,
    directory.RosterChanged,
    directory.WorkspaceJoined,
)
CATALOGUE: Catalogue = {command.words: command for command in COMMANDS}
