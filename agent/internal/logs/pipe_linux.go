package logs

import (
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

var buffers = sync.Pool{New: func() any { return new([defaultPipeSize]byte) }}

// pending returns how many bytes wait in a pipe.
func pending(pipe int) int {
	n, _ := unix.IoctlGetInt(pipe, unix.TIOCINQ) // it cannot fail on a pipe
	return n
}

// resizePipe asks for room. Past the user's quota the pipe stays as it is.
func resizePipe(pipe, size int) { _, _ = unix.FcntlInt(uintptr(pipe), unix.F_SETPIPE_SZ, size) }

// peek shows look the first of n waiting bytes, and leaves them in the pipe.
func peek(pipe, n int, look func([]byte)) error {
	var scratch [2]int
	if err := unix.Pipe2(scratch[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return os.NewSyscallError("pipe2", err)
	}
	defer closeFD(scratch[0])
	defer closeFD(scratch[1])
	buffer := buffers.Get().(*[defaultPipeSize]byte)
	defer buffers.Put(buffer)
	if _, err := unix.Tee(pipe, scratch[1], min(n, len(buffer)), unix.SPLICE_F_NONBLOCK); err != nil {
		return os.NewSyscallError("tee", err)
	}
	n, err := unix.Read(scratch[0], buffer[:])
	if err != nil {
		return os.NewSyscallError("read", err)
	}
	look(buffer[:n])
	return nil
}

// transfer moves up to n waiting bytes to out, in one step that no kill can split.
func transfer(pipe int, out *os.File, n int) (int, error) {
	moved, err := unix.Splice(pipe, nil, int(out.Fd()), nil, n, unix.SPLICE_F_NONBLOCK)
	if err == unix.EINVAL { // a device, or a file that is open to append
		var written int
		if peekErr := peek(pipe, n, func(batch []byte) { written, err = unix.Write(int(out.Fd()), batch) }); peekErr != nil {
			return 0, peekErr
		}
		moved = int64(discard(pipe, written))
	}
	if err != nil && err != unix.EINTR {
		return 0, &fs.PathError{Op: "write", Path: out.Name(), Err: err}
	}
	return max(0, int(moved)), nil
}

// discard takes up to n waiting bytes out of a pipe, and returns how many.
func discard(pipe, n int) int {
	buffer := buffers.Get().(*[defaultPipeSize]byte)
	defer buffers.Put(buffer)
	taken := 0
	for taken < n {
		read, err := unix.Read(pipe, buffer[:min(n-taken, len(buffer))])
		if err != nil || read == 0 {
			break
		}
		taken += read
	}
	return taken
}
