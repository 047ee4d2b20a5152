#!/usr/bin/env python3
"""Usage: live_asyncio.py [RECORDER...]
Prints phones as they are heard, through the daemon. The recorder writes 16 kHz 16-bit samples."""

import asyncio
import sys

import sparsefeat

ARECORD = "arecord -q -t raw -f S16_LE -r 16000".split()


async def main(command: list[str]) -> None:
    recorder = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    assert recorder.stdout
    live = sparsefeat.AsyncStream(recorder.stdout, raw="s16le:16000:1", stage="phones")
    async with live:
        async for phone in live:
            print(*phone, flush=True)
    await recorder.wait()


asyncio.run(main(sys.argv[1:] or ARECORD))
