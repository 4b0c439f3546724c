"""CopilotKit's aimock as a scripted Claude API."""

from tests.fakes.loopback import HOST, free_port
from tests.rigs.process import available, running


class Aimock:
    """Each fixture is {"match": {...}, "response": {...}}; a request that matches none gets 404."""

    available = staticmethod(available)

    def __init__(self, fixtures):
        self.fixtures = fixtures

    async def __aenter__(self):
        port = free_port()
        self.url = f"http://{HOST}:{port}"
        arguments = ["-h", HOST, "-p", str(port), "-f", "config.json"]
        self._process = running("llmock", arguments, port, {"fixtures": self.fixtures})
        await self._process.__aenter__()
        return self

    async def __aexit__(self, *error):
        await self._process.__aexit__(*error)

    def env(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "dummy"}
