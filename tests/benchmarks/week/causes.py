"""Splits Loadpath's bill by what was paid for."""

from collections import Counter, defaultdict

from storage.attachment_names import ATTACHED
from tests.benchmarks.month import MINIMUM, Bill
from tests.benchmarks.week.foresight import Block
from tests.fakes.claude.prompt import Prompt


class ItemisedBill(Bill):
    def __init__(self):
        super().__init__()
        self.causes, self._written = defaultdict(Bill), set()
        self.blocks, self._turns = (
            {},
            defaultdict(set),
        )  # by the cache's key; the times of each thread's turns
        self._unread, self._all_writes, self._read_writes = {}, Counter(), Counter()

    def never_read(self):
        """The writes that expired, or that no request came back to. They are among the causes too."""
        bill = Bill()
        bill.tokens = self._all_writes - self._read_writes
        return bill

    def add_request(self, body, turn):
        prompt, before = Prompt(body), Counter(self.tokens)
        self.add(prompt, turn.at, MINIMUM)
        used, start = self.tokens - before, 0
        self._turns[turn.thread].add(turn.at)
        stage = len(self._turns[turn.thread]), body["messages"][-1]["content"][0]["type"]
        for (part, block), position in zip(_parts(body), prompt.positions, strict=True):
            size, start = position.tokens - start, position.tokens
            sort = (part, *stage) if block else position.key
            self.blocks.setdefault(position.key, Block(sort, size, [])).sent.append(turn.at)
            if start <= used["cache_read"]:
                self._read_writes.update(self._unread.pop(position.key, ()))
                self.causes["reads from the cache"].tokens["cache_read"] += size
                continue
            if block:
                key = turn.thread, hash(str(block.get("text") or block.get("content") or block))
                part += ", written again" if key in self._written else ", first written"
                self._written.add(key)
            is_long = start <= used["cache_read"] + used["cache_write_1h"]
            write = self._unread[position.key] = {"cache_write_1h" if is_long else "cache_write_5m": size}
            self.causes[part].tokens.update(write)
            self._all_writes.update(write)


def _parts(body):
    """For each block, what it is. A block of the thread comes too, or the page in it if it is a tool's result."""
    yield from [("tools and rules, written", None)] * (len(body["tools"]) + len(body["system"]))
    for block in (block for message in body["messages"] for block in message["content"]):
        page = block["content"][0] if block["type"] == "tool_result" else block
        if isinstance(page, dict) and page["type"] == "search_result":
            yield "attachments" if page["source"].startswith(ATTACHED) else "the folder's files", page
        else:
            yield "talk", block
