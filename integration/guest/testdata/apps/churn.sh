# Fails 200 times, and then stays.
read -r runs <runs
echo $((runs + 1)) >runs
((runs >= 200)) || exit 1
exec sleep 600
