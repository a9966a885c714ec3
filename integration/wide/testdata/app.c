// The benchmarks' app: app FIFO MODE [N [BYTES]]
//
// It reports its pid and the time of its start to FIFO, unless that is "-".
// Being static and in C, thousands of it fit on a small host.
//
//   idle             sleep
//   busy             wake every 10 ms
//   threads N        N threads, of which one is busy
//   tree N           N sleeping children, and a busy parent
//   fork             fork a short-lived child every 250 microseconds or so
//   crash            print a line and fail
//   hog N            on SIGUSR1, fill N bytes of memory
//   write N BYTES    on SIGUSR1, print BYTES in writes of N, and then "#"
//   flood            print without pause
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LINE = 100, CHUNK = 640 * LINE, LIFE_SECONDS = 600 };

static sigset_t usr1;
static volatile sig_atomic_t ending;

static void end(int sig) { ending = sig; }

static void await_usr1(void) {
	int sig;
	sigwait(&usr1, &sig);
}

static void *idle(void *unused) {
	for (;;)
		pause();
	return unused;
}

static void busy(void) {
	while (!ending)
		usleep(10000);
}

static void threads(long n) {
	for (pthread_t thread; n > 1; n--)
		if (pthread_create(&thread, NULL, idle, NULL) != 0)
			exit(1);
}

// The children end when their parent closes the pipe, or dies.
static int tree(long n) {
	int ends[2];
	if (pipe(ends) != 0)
		exit(1);
	for (char c; n > 0; n--) {
		pid_t child = fork();
		if (child < 0)
			exit(1);
		if (child == 0) {
			close(ends[1]);
			_exit(read(ends[0], &c, 1));
		}
	}
	signal(SIGINT, end);
	return ends[1];
}

static void print(long size, long long left) {
	static char chunk[CHUNK];
	static const char text[] = "GET /api/orders/48213?expand=items 200 12.4ms user=\"ada\" trace=9f3c1b7e5a2d4c68 region=eu-west-1 ok\n";
	_Static_assert(sizeof text == LINE + 1, "a line has LINE bytes");
	for (int at = 0; at < CHUNK; at += LINE)
		memcpy(chunk + at, text, LINE);
	for (; left > 0; left -= size)
		if (write(STDOUT_FILENO, chunk, size) != size)
			exit(1);
}

static void report(const char *path, struct timespec start) {
	int64_t fields[] = {getpid(), start.tv_sec * 1000000000LL + start.tv_nsec};
	int fifo = open(path, O_WRONLY);
	if (fifo < 0 || write(fifo, fields, sizeof fields) != sizeof fields)
		exit(1);
	close(fifo);
}

int main(int argc, char **argv) {
	struct timespec start;
	clock_gettime(CLOCK_REALTIME, &start);
	if (argc < 3)
		return 2;
	const char *mode = argv[2];
	long n = argc > 3 ? atol(argv[3]) : 0;
	alarm(LIFE_SECONDS); // in case the benchmark is killed
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);

	int children = strcmp(mode, "tree") == 0 ? tree(n) : -1;
	if (strcmp(mode, "threads") == 0)
		threads(n);
	if (strcmp(argv[1], "-") != 0)
		report(argv[1], start);

	if (strcmp(mode, "idle") == 0) {
		idle(NULL);
	} else if (strcmp(mode, "fork") == 0) {
		for (;; usleep(250), wait(NULL))
			if (fork() == 0)
				_exit(0);
	} else if (strcmp(mode, "crash") == 0) {
		return write(STDERR_FILENO, "failed\n", 7) != 0;
	} else if (strcmp(mode, "hog") == 0) {
		await_usr1();
		mmap(NULL, n, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
		idle(NULL);
	} else if (strcmp(mode, "write") == 0 && argc > 4) {
		do {
			await_usr1();
			print(n, atoll(argv[4]));
		} while (write(STDOUT_FILENO, "#\n", 2) == 2);
	} else if (strcmp(mode, "flood") == 0) {
		print(CHUNK, INT64_MAX);
	} else {
		busy();
		close(children);
		while (wait(NULL) > 0) {}
	}
	return 0;
}
