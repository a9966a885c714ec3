package cgroup

import (
	"path"
	"testing"
	"testing/fstest"
)

func TestCPUsHonoursTheTightestQuota(t *testing.T) {
	const nested = "0::/a/b\n"
	for _, test := range []struct {
		name, membership string
		quotas           map[string]string // cpu.max, by cgroup
		want             int               // of 8 cores
	}{
		{"no cgroups", "", nil, 8},
		{"no quota", nested, map[string]string{"a/b": "max 100000\n"}, 8},
		{"its own", nested, map[string]string{"a/b": "200000 100000\n"}, 2},
		{"another period", nested, map[string]string{"a/b": "200000 50000\n"}, 4},
		{"a part of a core counts", nested, map[string]string{"a/b": "250000 100000\n"}, 3},
		{"less than one core", nested, map[string]string{"a/b": "1000 100000\n"}, 1},
		{"more than there are", nested, map[string]string{"a/b": "6400000 100000\n"}, 8},
		{"a tighter parent", nested, map[string]string{"a": "200000 100000\n", "a/b": "400000 100000\n"}, 2},
		{"a looser parent", nested, map[string]string{"a": "400000 100000\n", "a/b": "200000 100000\n"}, 2},
		{"a sibling's", nested, map[string]string{"a/c": "100000 100000\n"}, 8},
		{"a container's root", "0::/\n", map[string]string{"": "300000 100000\n"}, 3},
		{"beside v1 hierarchies", "1:name=systemd:/c\n" + nested, map[string]string{"a/b": "200000 100000\n"}, 2},
		{"a period of zero", nested, map[string]string{"a/b": "100000 0\n"}, 8},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := fstest.MapFS{}
			if test.membership != "" {
				root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte(test.membership)}
			}
			for dir, quota := range test.quotas {
				root[path.Join("sys/fs/cgroup", dir, "cpu.max")] = &fstest.MapFile{Data: []byte(quota)}
			}
			if got := CPUs(root, 8); got != test.want {
				t.Errorf("got %d, want %d", got, test.want)
			}
		})
	}
}
