"""Tries, in the guest, what the unit's sandbox forbids. Outside the sandbox, --refused prints what
fails even there, since that would prove nothing."""

import mmap
import os
import socket
import sys
from pathlib import Path

ATTEMPTS = {
    "writing to the system": lambda: Path("/test/open/file").write_text("x"),
    "reading a home": lambda: Path("/home/member/note").read_text(),
    "reading /tmp": lambda: Path("/tmp/note").read_text(),
    "an internet socket": lambda: socket.socket(socket.AF_INET),
    "seeing other processes": lambda: os.stat("/proc/1/stat"),
    "seeing a disk": lambda: os.stat("/dev/vda"),
    "writable code": lambda: mmap.mmap(-1, 4096, prot=mmap.PROT_WRITE | mmap.PROT_EXEC),
    "a filtered call": lambda: os.setpriority(os.PRIO_PROCESS, 0, 1),
}


def is_refused(attempt):
    try:
        attempt()
    except OSError:
        return True
    return False


refused = [name for name, attempt in ATTEMPTS.items() if is_refused(attempt)]
if sys.argv[1:]:
    print(*refused, end="")
elif len(refused) == len(ATTEMPTS):
    print("everything was refused")
else:
    sys.exit(f"allowed: {set(ATTEMPTS) - set(refused)}")
