# On SIGINT, holds up its exit until the file "release" exists.
trap 'echo stopping; until [ -e release ]; do sleep 0.02; done; exit 0' INT
echo started
while :; do sleep 0.05; done
