"""Time enforced spawns beside systemd-run --scope: python3 enforced.py APP

APP is app.c, built. Run it in a guest with systemd and cgroup v2, with 3pm on
PATH, as root or as a user who lingers. Each figure is the median time to the
app's first instruction.
"""
import os
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import time

ROUNDS = 9


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=60)


def until_report(action):
    began = time.time_ns()
    action()
    signal.alarm(60)
    pid, at = struct.unpack("qq", os.read(reports, 16))
    return pid, (at - began) / 1e6


def show(name, times):
    print(f"{name:32}{statistics.median(times):8.1f} ms", flush=True)


def time_3pm(name, *flags):
    until_report(lambda: run("3pm", "start", app[0], "--name", name, "--restart-delay", "0",
                             "--max-memory-restart", "100M", *flags, "--", *app[1:]))
    starts, respawns = [], []
    for _ in range(ROUNDS):
        run("3pm", "stop", name)
        pid, took = until_report(lambda: run("3pm", "start", name))
        starts.append(took)
        respawns.append(until_report(lambda: os.kill(pid, signal.SIGKILL))[1])
    run("3pm", "delete", name)
    show(f"3pm start, {name}", starts)
    show(f"respawn, {name}", respawns)


def time_scope():
    command = ["systemd-run", "--system" if os.geteuid() == 0 else "--user", "--quiet", "--scope", "-p", "MemoryMax=100M"]
    times, scopes = [], []
    for _ in range(ROUNDS):
        times.append(until_report(lambda: scopes.append(subprocess.Popen(command + app)))[1])
        scopes[-1].kill()
        scopes[-1].wait()
    show("systemd-run --scope", times)


with tempfile.TemporaryDirectory() as folder:
    os.environ["THREEPM_HOME"] = folder + "/home"
    os.mkfifo(folder + "/reports")
    reports = os.open(folder + "/reports", os.O_RDWR)
    app = [os.path.abspath(sys.argv[1]), folder + "/reports", "idle"]
    try:
        time_3pm("plain")
        time_3pm("enforced", "--cgroup-enforce")
        time_scope()
    finally:
        run("3pm", "kill")
