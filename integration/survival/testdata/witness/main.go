// Command witness prints numbered lines, and keeps its own account of its life
// in NAME.life, where 3pm has no say. It obeys the files NAME.crash and NAME.grow.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	name, pid, lines := os.Args[1], os.Getpid(), 0
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT)
	life, err := os.OpenFile(name+".life", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	note := func(event string) { fmt.Fprintln(life, event, pid, lines) }
	if syscall.Flock(int(life.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		note("twice")
	}
	note("start")
	var held []byte
	for tick := time.Tick(25 * time.Millisecond); ; <-tick {
		lines++
		fmt.Println(pid, lines)
		switch {
		case len(stop) > 0:
			note("stop")
			time.Sleep(50 * time.Millisecond) // so that faults meet stops in progress
			runtime.KeepAlive(held)
			return
		case held != nil:
		case syscall.Unlink(name+".crash") == nil:
			note("crash")
			os.Exit(7)
		case syscall.Unlink(name+".grow") == nil:
			note("grow")
			held = bytes.Repeat([]byte{1}, 32<<20)
		}
	}
}
