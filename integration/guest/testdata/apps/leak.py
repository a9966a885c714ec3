"""leak.py GATE waits for that file, removes it and then grows to 256 MiB.

The memory counts in a cgroup, and can be swapped out, but is not in RSS. So it
is always the kernel that acts on it, never a guard.
"""

import os
import sys
import time

while not os.path.exists(sys.argv[1]):
    time.sleep(0.2)
os.remove(sys.argv[1])
held = os.memfd_create("leak")
for _ in range(256):
    os.write(held, bytes(1 << 20))
time.sleep(600)
