//go:build !portable

package logs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const hasJournal = true

// A pipe is the agent's end of a FIFO, in which bytes stay until they are written.
type pipe struct {
	fd int // -1 before the first route and after close
}

// pending returns how many bytes wait.
func (p pipe) pending() int {
	n, _ := unix.IoctlGetInt(p.fd, unix.TIOCINQ) // it cannot fail on a pipe
	return n
}

func pipeSize(pipe int) int {
	size, _ := unix.FcntlInt(uintptr(pipe), unix.F_GETPIPE_SZ, 0) // it cannot fail on a pipe
	return size
}

// resizePipe fails past the user's quota, or if the pipe holds more than size.
func resizePipe(pipe, size int) (ok bool) {
	_, err := unix.FcntlInt(uintptr(pipe), unix.F_SETPIPE_SZ, size)
	return err == nil
}

// peek shows look the first of n waiting bytes, and leaves them in the pipe.
func (p pipe) peek(n int, look func([]byte)) error {
	buffer := borrow(min(n, maxBatch))
	defer giveBack(buffer)
	n, err := readAhead(p.fd, *buffer)
	if err == nil {
		look((*buffer)[:n])
	}
	return err
}

func readAhead(pipe int, buffer []byte) (int, error) {
	var scratch [2]int
	if err := unix.Pipe2(scratch[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return 0, os.NewSyscallError("pipe2", err)
	}
	defer unix.Close(scratch[0])
	defer unix.Close(scratch[1])
	if len(buffer) > defaultPipeSize/4 {
		resizePipe(scratch[1], 2*len(buffer)) // a smaller one makes a shorter batch
	}
	if _, err := unix.Tee(pipe, scratch[1], len(buffer), unix.SPLICE_F_NONBLOCK); err != nil {
		return 0, os.NewSyscallError("tee", err)
	}
	n, err := unix.Read(scratch[0], buffer)
	return n, os.NewSyscallError("read", err)
}

// transfer moves up to n waiting bytes to out, in one step that no kill can split.
func (p pipe) transfer(out *os.File, n int) (int, error) {
	moved, err := unix.Splice(p.fd, nil, int(out.Fd()), nil, n, unix.SPLICE_F_NONBLOCK)
	if err != nil && err != unix.EINTR {
		return 0, &fs.PathError{Op: "write", Path: out.Name(), Err: err}
	}
	return max(0, int(moved)), nil
}

// discard takes up to n waiting bytes out of a pipe, and returns how many.
func (p pipe) discard(n int) int {
	buffer := borrow(min(n, defaultPipeSize))
	defer giveBack(buffer)
	taken := 0
	for taken < n {
		read, err := unix.Read(p.fd, (*buffer)[:min(n-taken, len(*buffer))])
		if err != nil || read == 0 {
			break
		}
		taken += read
	}
	return taken
}
