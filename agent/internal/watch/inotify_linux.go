//go:build !portable

package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A kernel is an inotify instance.
type kernel struct {
	fd   int
	file *os.File
}

func openKernel() (*kernel, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if errors.Is(err, unix.EMFILE) {
		return nil, limitError("max_user_instances", 1024)
	} else if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	return &kernel{fd: fd, file: os.NewFile(uintptr(fd), "inotify")}, nil
}

// add watches the names in a folder and, if asked to, its files' contents.
// A folder has one handle however often it is added.
func (k *kernel) add(folder string, contents bool) (handle, error) {
	mask := uint32(unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MASK_ADD | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK)
	if contents {
		mask |= unix.IN_MODIFY | unix.IN_ATTRIB
	}
	wd, err := unix.InotifyAddWatch(k.fd, folder, mask)
	switch {
	case err == nil:
		return handle(wd), nil
	case errors.Is(err, unix.ENOSPC):
		return 0, fmt.Errorf("%w, or put large folders in ignore_watch", limitError("max_user_watches", 1<<20))
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.EACCES):
		return 0, errOutOfReach
	}
	return 0, &os.PathError{Op: "inotify_add_watch", Path: folder, Err: err}
}

// limitError suggests twice the present limit, and no less than the given one.
func limitError(name string, least int) error {
	var limit int
	text, _ := os.ReadFile("/proc/sys/fs/inotify/" + name) // without it, least will do
	_, _ = fmt.Sscan(string(text), &limit)
	return fmt.Errorf("the inotify limit is reached; raise it with `sudo sysctl -w fs.inotify.%s=%d`", name, max(2*limit, least))
}

func (k *kernel) remove(h handle) {
	_, _ = unix.InotifyRmWatch(k.fd, uint32(h)) // a deleted folder has taken its watch along
}

func (k *kernel) close() { k.file.Close() }

// read delivers batches of events until the kernel is closed.
func (k *kernel) read(deliver func([]event)) {
	buffer := make([]byte, 16<<10)
	var batch []event
	for {
		n, err := k.file.Read(buffer)
		if err != nil {
			return
		}
		batch = batch[:0]
		for rest := buffer[:n]; len(rest) > 0; { // struct inotify_event: wd, mask, cookie, len, name
			mask, end := binary.NativeEndian.Uint32(rest[4:]), unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(rest[12:])
			batch = append(batch, event{
				in: handle(binary.NativeEndian.Uint32(rest)), kind: kindOf(mask), folder: mask&unix.IN_ISDIR != 0,
				name: string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")),
			})
			rest = rest[end:]
		}
		deliver(batch)
	}
}

func kindOf(mask uint32) kind {
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		return overflowed
	case mask&(unix.IN_IGNORED|unix.IN_UNMOUNT) != 0:
		return unwatched
	case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		return arrived
	case mask&unix.IN_MOVED_FROM != 0:
		return movedAway
	case mask&unix.IN_DELETE != 0:
		return deleted
	case mask&unix.IN_ATTRIB != 0:
		return relabelled
	default:
		return written
	}
}
