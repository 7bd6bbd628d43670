import asyncio
import inspect


async def eventually(probe, seconds=40, every=0.03):
    """Polls until the probe gives something true, and returns it."""
    async with asyncio.timeout(seconds):
        while True:
            found = probe()
            if inspect.isawaitable(found):
                found = await found
            if found:
                return found
            await asyncio.sleep(every)
