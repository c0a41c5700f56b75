"""A coding agent: the SDK's own client, on a server in this process."""

import json
from contextlib import asynccontextmanager


class Agent:
    def __init__(self, client):
        self.client = client
        self.heard = ""  # all that the server has said

    async def __call__(self, tool, **arguments):
        result = await self._call(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refused(self, tool, **arguments):
        result = await self._call(tool, arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    async def pages(self, tool, within=lambda answer: answer, **arguments):
        offset, found = 0, []
        while offset is not None:
            found.append(within(await self(tool, offset=offset, **arguments)))
            offset = found[-1]["next_offset"]
        return found

    async def _call(self, tool, arguments):
        result = await self.client.call_tool(tool, arguments)
        self.heard += json.dumps(result.structured_content) + result.content[0].text
        return result


@asynccontextmanager
async def agent_of(open_desk):
    from mcp import Client

    from perftriage.tui.mcp_server.server import make_server

    async with Client(make_server(open_desk)) as client:
        yield Agent(client)
