"""Start a stock Firefox for Playwright: `python firefox_relay.py FIREFOX ARGUMENTS...`.

Playwright drives it over WebDriver BiDi, and sends `emulation.setMediaFeaturesOverride` for every new context.
Firefox ESR 153 lacks that command, so this relay acknowledges it and forwards every other message unchanged.
Colour-scheme emulation therefore has no effect in Firefox. Delete the relay once Firefox ESR has the command.
"""

import asyncio
import json
import sys

from websockets import ConnectionClosed
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

UNSUPPORTED_COMMAND = "emulation.setMediaFeaturesOverride"
BANNER = "WebDriver BiDi listening on "  # Playwright reads the endpoint from this line of stderr
SOCKET_OPTIONS = {"max_size": None, "ping_interval": None, "compression": None}


async def forward_messages(source, destination):
    try:
        async for message in source:
            parsed = json.loads(message)
            if parsed.get("method") == UNSUPPORTED_COMMAND:
                await source.send(json.dumps({"type": "success", "id": parsed["id"], "result": {}}))
            else:
                await destination.send(message)
    except ConnectionClosed:
        pass  # Firefox exits without a closing handshake
    finally:
        await destination.close()


async def run_firefox(command):
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    while not (line := (await process.stderr.readline()).decode()).startswith(BANNER):
        if not line:
            sys.exit("Firefox exited before it announced a WebDriver BiDi endpoint.")
        sys.stderr.write(line)
    endpoint = line.removeprefix(BANNER).strip()

    async def relay_connection(playwright):
        async with connect(endpoint + playwright.request.path, proxy=None, **SOCKET_OPTIONS) as firefox:
            await asyncio.gather(forward_messages(playwright, firefox), forward_messages(firefox, playwright))

    async with serve(relay_connection, "127.0.0.1", 0, **SOCKET_OPTIONS) as server:
        print(f"{BANNER}ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", file=sys.stderr, flush=True)
        await process.communicate()


if __name__ == "__main__":
    asyncio.run(run_firefox(sys.argv[1:]))
