package main

import (
	"strings"
	"testing"
)

func TestMeasuresKeepTheirOrder(t *testing.T) {
	opts, err := parseOptions(strings.Fields("-managers runit,3pm -measures logs,memory,logs"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := names(opts.managers)+" "+names(opts.measures), "3pm,runit memory,logs"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadOptions(t *testing.T) {
	for args, want := range map[string]string{
		"-managers pm3":   `unknown manager "pm3": choose from 3pm,pm2,`,
		"-measures speed": `unknown measure "speed": choose from start,`,
		"-apps 0":         "must be above zero",
		"-idle -1s":       "must be above zero",
		"pm2":             `unexpected argument "pm2"`,
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", args, err, want)
		}
	}
}
