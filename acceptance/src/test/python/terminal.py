"""Runs a command on a real terminal. Each line of input is a JSON list: ["type", TEXT] or ["resize", COLUMNS, ROWS].
The screen goes to the output, and after it whether the terminal's modes are as they were."""

import fcntl
import json
import os
import pty
import struct
import sys
import termios
import threading


def resize(master: int, columns: int, rows: int) -> None:
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def obey(master: int) -> None:
    for line in open(0, "rb", buffering=0, closefd=False):
        kind, *rest = json.loads(line)
        if kind == "type":
            os.write(master, rest[0].encode())
        else:
            resize(master, *rest)


def main() -> int:
    child, master = pty.fork()
    if child == 0:
        resize(0, 100, 30)
        os.execvp(sys.argv[1], sys.argv[1:])
    modes = termios.tcgetattr(master)[:4]
    threading.Thread(target=obey, args=(master,), daemon=True).start()
    try:
        while screen := os.read(master, 65536):
            os.write(1, screen)
    except OSError:
        pass  # Every process has closed it.
    os.write(1, b"\nmodes kept" if termios.tcgetattr(master)[:4] == modes else b"\nmodes changed")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


sys.exit(main())
