//go:build !portable

package procfs

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	oracle "github.com/prometheus/procfs"
)

func TestProcessOutlivesItsMainThread(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{"PROCFS_TEST_HEADLESS=1"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	pid := cmd.Process.Pid
	await(t, "the main thread exits", func() bool { return must(must(oracle.NewProc(pid)).Stat()).State == "Z" })

	var r Reader
	stat := must(r.Stat(pid))
	if !stat.Alive() || stat.Resident == 0 || must(r.Resident(pid)) == 0 {
		t.Errorf("a process with live threads reads as %+v", stat)
	}
	for _, tid := range must(numbersIn("/proc/" + strconv.Itoa(pid) + "/task")) {
		if _, ok := CPUTime(tid); ok != (tid == pid) {
			t.Errorf("CPUTime of thread %d of process %d: ok is %v", tid, pid, ok)
		}
	}
}
