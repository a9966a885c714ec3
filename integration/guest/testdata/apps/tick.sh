# tick.sh NAME prints 1, 2, 3 and so on, as a single process. SIGINT makes it
# take a moment and then write the file NAME.stopped.
exec 9<> <(:) # never readable, so that read can wait without a fork
trap 'stopping=1' INT
for ((n = 1; !stopping; n++)); do
	echo "$n"
	read -r -t 0.3 -u 9
done
read -r -t 0.5 -u 9
: >"$1.stopped"
