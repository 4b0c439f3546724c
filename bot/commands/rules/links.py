"""Makes the web addresses that approved rules hold clickable, in whichever reply shows them."""

from dataclasses import replace

from bot.markdown import addresses
from bot.messages import Message, Reply
from tree.collection import Collection
from tree.org import Org
from tree.rules import Rule


def with_rule_links(reply: Reply, org: Org) -> Reply:
    found = [_addresses_in(message) for message in reply.messages]
    if not any(found):
        return reply
    approved = org.rules.view(_addresses_of)
    first, *more = (
        replace(message, links=tuple(sorted({*message.links, *(some & approved)})))
        for message, some in zip(reply.messages, found, strict=True)
    )
    return replace(reply, message=first, more=tuple(more))


def _addresses_in(message: Message) -> set[str]:
    """The addresses in a message's text and facts. An answer's Markdown has its own list of links."""
    return set(addresses("\n".join((message.text, *(value for _, value in message.facts)))))


def _addresses_of(rules: Collection[Rule]) -> set[str]:
    return {address for rule in rules for address in addresses(rule.text)}
