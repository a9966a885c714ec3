// The benchmark's app: app FIFO INDEX BYTES
//
// It reports its start to FIFO and sleeps. On SIGUSR1 it writes BYTES of log
// lines to stdout. Linked statically, it costs every manager the same: next
// to nothing.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LINE = 100, CHUNK = 640 * LINE };

static void flood(long long left) {
	static char chunk[CHUNK];
	for (int i = 0; i < CHUNK; i++)
		chunk[i] = i % LINE == LINE - 1 ? '\n' : 'x';
	for (long long at = 0; left > 0;) {
		ssize_t n = write(STDOUT_FILENO, chunk + at, left < CHUNK - at ? left : CHUNK - at);
		if (n < 0)
			exit(1);
		at = (at + n) % CHUNK;
		left -= n;
	}
}

int main(int argc, char **argv) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (argc != 4)
		return 2;

	sigset_t usr1;
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);

	// One write under PIPE_BUF, so reports never interleave.
	int64_t report[] = {atoll(argv[2]), getpid(), now.tv_sec * 1000000000LL + now.tv_nsec};
	int fifo = open(argv[1], O_WRONLY);
	if (fifo < 0 || write(fifo, report, sizeof report) != sizeof report)
		return 1;
	close(fifo);

	for (int sig; sigwait(&usr1, &sig) == 0;)
		flood(atoll(argv[3]));
	return 1;
}
