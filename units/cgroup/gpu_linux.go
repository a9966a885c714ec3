//go:build !portable

package cgroup

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BlockGPUs attaches a device program that refuses GPUs and accelerators to
// the members of g. The program lasts as long as the cgroup.
func (g Group) BlockGPUs() error {
	devices, err := os.ReadFile("/proc/devices")
	if err != nil {
		return err
	}
	program, err := loadDeviceProgram(refuseMajors(gpuMajors(string(devices))))
	if err != nil {
		return fmt.Errorf("cannot load the device program: %w", err)
	}
	defer unix.Close(program)
	dir, err := os.Open(g.path)
	if err != nil {
		return err
	}
	defer dir.Close()
	attach := struct{ target, program, attachType, flags uint32 }{
		uint32(dir.Fd()), uint32(program), unix.BPF_CGROUP_DEVICE, unix.BPF_F_ALLOW_MULTI,
	}
	if _, err := bpf(unix.BPF_PROG_ATTACH, &attach); err != nil {
		return fmt.Errorf("cannot attach the device program: %w", err)
	}
	return nil
}

// GPUsBlocked returns nil if g has a device program, and else why not.
func (g Group) GPUsBlocked() error {
	dir, err := os.Open(g.path)
	if err != nil {
		return err
	}
	defer dir.Close()
	query := struct {
		target, attachType, _, _ uint32
		_                        uint64
		count, _                 uint32
		_                        [4]uint64 // newer kernels write here whatever size is passed
	}{target: uint32(dir.Fd()), attachType: unix.BPF_CGROUP_DEVICE}
	if _, err := bpf(unix.BPF_PROG_QUERY, &query); err != nil {
		return fmt.Errorf("cannot ask for the device program: %w", err)
	}
	if query.count == 0 {
		return errors.New("the leaf has no device program; restart the app")
	}
	return nil
}

// gpuMajors returns the character majors to refuse, given /proc/devices. KFD
// and NVIDIA's lesser drivers get theirs when they load. One that loads later
// is of no use without the fixed ones.
func gpuMajors(devices string) []int32 {
	majors := []int32{195, 226, 261} // NVIDIA, DRM, accelerators
	characters, _, _ := strings.Cut(devices, "Block devices:")
	for line := range strings.Lines(characters) {
		number, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if major, err := strconv.Atoi(number); err == nil && (name == "kfd" || strings.HasPrefix(name, "nvidia")) {
			majors = append(majors, int32(major))
		}
	}
	slices.Sort(majors)
	return slices.Compact(majors)
}

// An instruction is a struct bpf_insn, as a little-endian machine lays it out.
type instruction struct {
	code      uint8
	registers uint8 // source<<4 | destination
	offset    int16
	value     int32
}

// refuseMajors returns a program over struct bpf_cgroup_dev_ctx, which r1
// points at, that allows every device but these character majors.
func refuseMajors(majors []int32) []instruction {
	const (
		loadWord   = unix.BPF_LDX | unix.BPF_MEM | unix.BPF_W
		and        = unix.BPF_ALU64 | unix.BPF_AND | unix.BPF_K
		move       = unix.BPF_ALU64 | unix.BPF_MOV | unix.BPF_K
		skipIf     = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		skipUnless = unix.BPF_JMP | unix.BPF_JNE | unix.BPF_K
		exit       = unix.BPF_JMP | unix.BPF_EXIT
		r0, r1, r2 = 0, 1, 2
	)
	count := int16(len(majors))
	program := []instruction{
		{loadWord, r1<<4 | r2, 0, 0}, // access<<16 | type
		{and, r2, 0, 0xffff},
		{skipUnless, r2, count + 1, unix.BPF_DEVCG_DEV_CHAR}, // to allow
		{loadWord, r1<<4 | r2, 4, 0},                         // major
	}
	for i, major := range majors {
		program = append(program, instruction{skipIf, r2, count - int16(i) + 1, major}) // to refuse
	}
	return append(program,
		instruction{move, r0, 0, 1}, instruction{code: exit}, // allow
		instruction{move, r0, 0, 0}, instruction{code: exit}, // refuse
	)
}

func loadDeviceProgram(program []instruction) (fd int, err error) {
	license := new(byte) // empty: the program calls nothing that asks for one
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(&program[0])
	pins.Pin(license)
	load := struct {
		programType, count    uint32
		instructions, license uint64
	}{
		unix.BPF_PROG_TYPE_CGROUP_DEVICE, uint32(len(program)),
		uint64(uintptr(unsafe.Pointer(&program[0]))), uint64(uintptr(unsafe.Pointer(license))),
	}
	for range 5 {
		// EAGAIN: a signal, such as any app's SIGCHLD, interrupted the verifier.
		if fd, err = bpf(unix.BPF_PROG_LOAD, &load); !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return fd, err
}

func bpf[Attr any](command uintptr, attr *Attr) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr))
	if errno != 0 {
		return -1, errno
	}
	return int(result), nil
}
