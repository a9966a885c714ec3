//go:build !portable

package procfs

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxLine is room for any of the one-line files.
const maxLine = 2048

// Reader reads processes through buffers that it keeps, so that the reads of a
// sweep allocate nothing. It holds no descriptor. The zero value is ready, and
// is for one goroutine at a time. A missing process is reported as [ErrGone].
type Reader struct {
	path, data []byte
}

// Stat reads the process that holds pid.
func (r *Reader) Stat(pid int) (Stat, error) {
	line, err := r.readProcess(pid, "stat", maxLine)
	if err != nil {
		return Stat{}, err
	}
	stat, headless, err := parseStat(pid, line)
	if err == nil && headless {
		stat.Resident, err = r.threadsResident(pid)
	}
	return stat, err
}

// Resident returns the exact resident set of pid in bytes.
func (r *Reader) Resident(pid int) (int64, error) {
	resident, err := r.statm(pid)
	if err == nil && resident == 0 {
		return r.threadsResident(pid)
	}
	return resident, err
}

// Proportional returns the PSS of pid in bytes: each resident page divided by the
// number of processes that map it. The kernel walks all of the pages for it, and
// tells only those who may trace pid.
func (r *Reader) Proportional(pid int) (int64, error) {
	rollup, err := r.readProcess(pid, "smaps_rollup", maxLine)
	if err != nil {
		return 0, err
	}
	return parsePSS(rollup)
}

// threadsResident asks the threads of pid, for when its main one has exited.
func (r *Reader) threadsResident(pid int) (int64, error) {
	threads, err := numbersIn("/proc/" + strconv.Itoa(pid) + "/task")
	for _, tid := range threads {
		if resident, err := r.statm(tid); err == nil && resident > 0 {
			return resident, nil
		}
	}
	return 0, gone(err)
}

func (r *Reader) statm(pid int) (int64, error) {
	line, err := r.readProcess(pid, "statm", maxLine)
	if err != nil {
		return 0, err
	}
	return parseStatm(line)
}

// Command returns the command line of pid as UTF-8, its words joined by spaces.
// It is empty during an exec and an exit, and valid until the next read.
func (r *Reader) Command(pid int) ([]byte, error) {
	line, err := r.readProcess(pid, "cmdline", MaxCommand)
	// A process that sets a shorter title pads the rest.
	line = bytes.TrimRight(line, "\x00 ")
	for i, c := range line {
		if c == 0 {
			line[i] = ' '
		}
	}
	if !utf8.Valid(line) {
		line = bytes.ToValidUTF8(line, []byte{'?'})
	}
	return line, err
}

// Marker returns the marker in the environment that pid was started with, or
// the zero Marker if there is none.
func (r *Reader) Marker(pid int) (Marker, error) {
	environ, err := r.readProcess(pid, "environ", math.MaxInt)
	if err != nil {
		return Marker{}, err
	}
	if len(environ) == 0 {
		return Marker{}, ErrNoEnviron
	}
	return parseMarker(environ), nil
}

// UID returns the real user of pid.
func (r *Reader) UID(pid int) (int, error) {
	status, err := r.readProcess(pid, "status", maxLine)
	if err != nil {
		return 0, err
	}
	return parseUID(status)
}

// LastPID returns the pid that the kernel handed out last, or 0 if it does not
// tell. Pids go up from there until they wrap around.
func (r *Reader) LastPID() int {
	fd, err := pidCursor()
	if err != nil {
		return 0
	}
	// This read cannot block. Told of it, the runtime would wake a thread to watch it.
	var line [16]byte
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&line[0])), uintptr(len(line)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	pid, _ := parseInt(bytes.TrimSpace(line[:n]))
	return int(pid)
}

// pidCursor is read at every sweep, and so stays open.
var pidCursor = sync.OnceValues(func() (int, error) {
	return unix.Open("/proc/sys/kernel/ns_last_pid", unix.O_RDONLY|unix.O_CLOEXEC, 0)
})

func (r *Reader) readProcess(pid int, name string, limit int) ([]byte, error) {
	r.path = strconv.AppendInt(append(r.path[:0], "/proc/"...), int64(pid), 10)
	r.path = append(append(r.path, '/'), name...)
	data, err := r.read(limit)
	return data, gone(err)
}

// read returns up to limit bytes of the file at r.path.
func (r *Reader) read(limit int) ([]byte, error) {
	// unix.Open would copy the path to the heap to terminate it.
	r.path = append(r.path, 0)
	cwd := unix.AT_FDCWD
	fd, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&r.path[0])), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return nil, errno
	}
	defer unix.Close(int(fd))

	if cap(r.data) > 16*os.Getpagesize() {
		r.data = nil // one huge environment is no reason to stay large
	}
	r.data = r.data[:0]
	for {
		r.data = slices.Grow(r.data, maxLine)
		room := r.data[len(r.data):min(cap(r.data), limit)]
		n, err := unix.Read(int(fd), room)
		if err != nil {
			return nil, err
		}
		r.data = r.data[:len(r.data)+n]
		// These files fill the buffer if they can, so a short read is the end.
		if n < len(room) || len(r.data) == limit {
			return r.data, nil
		}
	}
}

func parsePSS(rollup []byte) (int64, error) {
	_, rest, _ := bytes.Cut(rollup, []byte("\nPss:"))
	figure, _, _ := bytes.Cut(rest, []byte(" kB"))
	kibibytes, err := parseInt(bytes.TrimSpace(figure))
	return kibibytes << 10, err
}
