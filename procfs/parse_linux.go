package procfs

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"time"
)

var errMalformed = errors.New("unexpected format in /proc")

// Fields of /proc/PID/stat, numbered as in proc_pid_stat(5).
const (
	fieldState      = 3
	fieldPPID       = 4
	fieldGroup      = 5
	fieldSession    = 6
	fieldReapedUser = 16
	fieldReapedSys  = 17
	fieldThreads    = 20
	fieldStart      = 22
	fieldResident   = 24
)

// parseStat parses /proc/PID/stat. A process is headless when its main thread
// has exited and others run on; the kernel then shows a zombie with no memory.
func parseStat(pid int, line []byte) (stat Stat, headless bool, err error) {
	// The name before the fields may hold anything, parentheses included.
	end := bytes.LastIndexByte(line, ')')
	if end < 0 {
		return Stat{}, false, errMalformed
	}
	var fields [fieldResident + 1][]byte
	rest := bytes.TrimSpace(line[end+1:])
	for i := fieldState; i < len(fields); i++ {
		fields[i], rest, _ = bytes.Cut(rest, []byte{' '})
	}
	number := func(field int) int64 {
		n, parseErr := parseInt(fields[field])
		if parseErr != nil {
			err = parseErr
		}
		return n
	}
	exited := string(fields[fieldState]) == "Z" || string(fields[fieldState]) == "X"
	headless = exited && number(fieldThreads) > 1
	stat = Stat{
		Identity: Identity{PID: pid, Start: uint64(number(fieldStart))},
		PPID:     int(number(fieldPPID)),
		Group:    int(number(fieldGroup)),
		Session:  int(number(fieldSession)),
		Zombie:   exited && !headless,
		Reaped:   time.Duration(number(fieldReapedUser)+number(fieldReapedSys)) * Tick,
		Resident: number(fieldResident) * int64(os.Getpagesize()),
	}
	return stat, headless, err
}

// parseStatm returns the resident bytes in /proc/PID/statm.
func parseStatm(line []byte) (int64, error) {
	_, rest, _ := bytes.Cut(line, []byte{' '})
	resident, _, _ := bytes.Cut(rest, []byte{' '})
	pages, err := parseInt(resident)
	return pages * int64(os.Getpagesize()), err
}

// parseUID returns the real user in /proc/PID/status.
func parseUID(status []byte) (int, error) {
	_, rest, _ := bytes.Cut(status, []byte("\nUid:\t"))
	first, _, _ := bytes.Cut(rest, []byte{'\t'})
	uid, err := parseInt(first)
	return int(uid), err
}

func parseInt(text []byte) (int64, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, errMalformed
	}
	return n, nil
}
