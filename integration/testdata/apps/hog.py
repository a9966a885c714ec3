"""hog.py MIB [GATE] holds that much memory until SIGINT.

With GATE it first waits for that file and removes it, so a script decides when
each incarnation grows.
"""

import os
import signal
import sys
import time


def stop(*_):
    os.write(1, b"graceful stop\n")
    os._exit(0)


signal.signal(signal.SIGINT, stop)
for gate in sys.argv[2:]:
    while not os.path.exists(gate):
        time.sleep(0.02)
    os.remove(gate)
held = b"x" * (int(sys.argv[1]) << 20)
while True:  # a signal that came during the allocation waits for the next sleep to end
    time.sleep(0.05)
