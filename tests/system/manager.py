"""Plays a service manager's parts.

manager.py listen SOCKET      prints "PID LINE" for each line of each notice
manager.py freeze PID THREAD  holds the thread of that name still, until it is ended itself
"""

import ctypes
import os
import signal
import socket
import struct
import sys
from pathlib import Path

PTRACE_SEIZE = 0x4206
PTRACE_INTERRUPT = 0x4207


def listen(path: str) -> None:
    notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notices.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    notices.bind(path)
    os.chmod(path, 0o666)
    while True:
        text, control, _, _ = notices.recvmsg(4096, socket.CMSG_SPACE(12))
        (pid,) = struct.unpack_from("i", control[0][2])
        for line in text.decode().splitlines():
            print(pid, line, flush=True)


def freeze(pid: str, name: str) -> None:
    tasks = sorted(int(task.name) for task in Path("/proc", pid, "task").iterdir())
    named = [task for task in tasks if Path(f"/proc/{task}/comm").read_text().strip() == name]
    thread = int(pid) if name == "main" else named[0]
    libc = ctypes.CDLL(None, use_errno=True)
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        if libc.ptrace(request, thread, None, None):
            sys.exit(f"ptrace: {os.strerror(ctypes.get_errno())}")
    signal.pause()


if __name__ == "__main__":
    if sys.argv[1] == "listen":
        listen(sys.argv[2])
    else:
        freeze(sys.argv[2], sys.argv[3])
