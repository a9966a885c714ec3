"""Reports what it sees, and then how it was asked to stop."""
import json, os, signal, sys

path = f"{os.environ['REPORTS']}/{os.environ['pm_id']}.json"


def report(stop):
    seen = dict(pid=os.getpid(), argv=sys.argv[1:], options=[], cwd=os.getcwd(), env=dict(os.environ), stop=stop)
    with open(path + ".new", "w") as file:
        json.dump(seen, file)
    os.rename(path + ".new", path)
    if stop:
        os._exit(0)


for number in signal.SIGINT, signal.SIGTERM:
    signal.signal(number, lambda number, _: report(signal.Signals(number).name))
report("")
while True:
    signal.pause()
