"""server.py PORT listens on loopback, prints its pid, and ignores SIGINT."""

import os
import signal
import socket
import sys
import time

signal.signal(signal.SIGINT, signal.SIG_IGN)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(os.getpid(), flush=True)
time.sleep(600)
