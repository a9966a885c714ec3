"""An app that leaks about 10 MiB a second, to watch the memory guard at work:

    3pm start docs/examples/leak.py --max-memory-restart 50M
    3pm logs leak
"""

import os
import time

MIB = 1024 * 1024
leaked = []

try:
    print(f"started as pid {os.getpid()}")
    while True:
        leaked.append(b"x" * MIB)
        if len(leaked) % 10 == 0:
            print(f"leaked {len(leaked)} MiB")
        time.sleep(0.1)
except KeyboardInterrupt:  # SIGINT, the default kill_signal
    print(f"stopping gracefully after leaking {len(leaked)} MiB")
