"""Opens streams that need a resampler each, until the guest's daemon refuses one or dies."""

import socket
import struct

OPTIONS = b"raw=s16le:44101:1\0"
clients = []
for _ in range(1000):
    clients.append(socket.socket(socket.AF_UNIX))
    clients[-1].connect("/run/sparsefeat.sock")
    try:
        clients[-1].sendall(struct.pack("<2sBBI", b"SF", 1, 1, len(OPTIONS)) + OPTIONS)
        reply = clients[-1].recv(2000)
    except OSError:
        break
    if reply[3:4] != b"\x81":
        print(reply[12:].decode(errors="replace"))
        break
