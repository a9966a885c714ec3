package policy

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"threepm/policy/spec"
)

// commands has one event of each type that is about the row.
func commands() []Event {
	return []Event{Start{}, Restart{ReasonUser}, Stop{}, Shutdown{}, Reset{}, Tick{}, Reload{}, Abandon{}, Enlist{}, Trigger{ReasonWatch, "app.js"}, Order{}}
}

// news has one event of each type that is about an incarnation.
func news(gen uint64) []Event {
	return []Event{
		Spawned{Gen: gen}, SpawnFailed{gen, "no script"}, SpawnSkipped{gen}, Ready{gen},
		Exited{Gen: gen, Exit: Exit{Code: 1}}, Vacated{gen}, leak(gen), spin(gen),
		Listening{gen}, Bound{gen}, ListenFailed{gen, "in use"}, Drained{gen}, Probed{gen, "refused"},
	}
}

func nameOf(event Event) string { return reflect.TypeOf(event).Name() }

// place says where a row is: its phase or else its status, and what lies ahead.
func place(s State) string {
	text := string(s.Status())
	if s.Current.Gen != 0 {
		text = string(s.Current.Phase)
	}
	if s.Other.Gen != 0 {
		text += " beside " + string(s.Other.Phase)
	}
	if s.Current.Exited {
		text += ", exited"
	}
	if s.Then != "" {
		text += ", then " + string(s.Then)
	}
	if !s.Wanted {
		text += ", unwanted"
	}
	return text
}

// answers gives, by event, the effects and the next place. The rest change nothing.
type answers map[string][2]string

// A situation is a place, the way to it, and its answer to every event.
type situation struct {
	name    string
	status  Status
	path    []Event
	answers answers
}

func situations() []situation {
	return slices.Concat(idleSituations(), liveSituations(), endingSituations(), orderSituations(), workerSituations())
}

// answer returns what an event does. Unless they are listed, a Reload is a
// Restart, and so is a Trigger but for a row that was halted or never started.
// Enlist takes a halt back, and does no more.
func (s situation) answer(event Event, before State) (want [2]string, changes bool) {
	if want, changes = s.answers[nameOf(event)]; changes {
		return want, true
	}
	halted := len(s.path) == 0 || slices.Contains(s.path, Event(Shutdown{}))
	switch event.(type) {
	case Reload:
		return s.answers["Restart"], true
	case Trigger:
		return s.answers["Restart"], !halted
	case Enlist:
		before.Wanted = true
		return [2]string{"", place(before)}, halted
	case Bound: // a worker notes it, and stays where it is
		latest := before.incarnation(before.Gen)
		return [2]string{"", place(before)}, latest != nil && latest.Cluster
	}
	return want, false
}

func orderSituations() []situation {
	return []situation{
		{"awaiting", Launching, []Event{Order{Wait: WaitForReady}, Start{}}, answers{
			"Restart":  {"", "launching"},
			"Stop":     {"<stop>", "stopped, unwanted"},
			"Shutdown": {"<stop>", "stopped"},
			"Order":    {"spawn 1", "spawning"},
		}},
		{"outlasting", Stopping, []Event{Start{}, Spawned{Gen: 1}, Order{Needed: true}, Shutdown{}}, answers{
			"Start":   {"", "outlasting, then restart"},
			"Restart": {"", "outlasting, then restart"},
			"Stop":    {"", "outlasting, then rest, unwanted"},
			"Order":   {"SIGINT 1", "signalled, then rest"},
			"Exited":  {"SIGINT 1", "signalled, exited, then rest"},
		}},
	}
}

// In a reload, the news is of the replacement.
func workerSituations() []situation {
	serving := func(more ...Event) []Event {
		return append([]Event{Start{}, Spawned{1, true}, Ready{1}, Listening{1}, Tick{}}, more...)
	}
	halting := func(effects, at string, more answers) answers {
		more["Restart"] = [2]string{effects, at + ", then restart"}
		more["Stop"] = [2]string{effects, at + ", then rest, unwanted"}
		more["Shutdown"] = [2]string{effects, at + ", then rest"}
		return more
	}
	replacing := func(more answers) answers {
		more["Exited"] = [2]string{"SIGKILL 2", "settled beside killed"}
		more["Abandon"] = [2]string{"SIGINT 2", "settled beside signalled"}
		more["ListenFailed"] = [2]string{"SIGINT 2", "settled beside signalled"}
		return halting("SIGINT 2, drain 1", "draining beside signalled", more)
	}
	trip := [2]string{"drain 2, <trip>", "draining beside draining, then recover"}
	return []situation{
		{"draining", Stopping, serving(Restart{ReasonUser}), halting("", "draining", answers{
			"Tick":         {"SIGINT 1", "signalled, then restart"},
			"Drained":      {"SIGINT 1", "signalled, then restart"},
			"Exited":       {"SIGINT 1", "signalled, exited, then restart"},
			"ListenFailed": {"", "draining, then restart"},
		})},
		{"replacement spawning", Online, serving(Reload{}), halting("drain 1", "draining beside spawning", answers{
			"Spawned":     {"<start>", "settled beside starting"},
			"SpawnFailed": {"<spawn-failed>", "settled"},
			"Abandon":     {"", "settled beside spawning"},
		})},
		{"replacement starting", Online, serving(Reload{}, Spawned{2, true}, Ready{2}), replacing(answers{
			"Listening": {"<online>", "settled beside settling"},
			"Tick":      {"SIGINT 2", "settled beside signalled"},
		})},
		{"replacement settling", Online, serving(Reload{}, Spawned{2, true}, Ready{2}, Listening{2}), replacing(answers{
			"Tick": {"serve 2, drain 1", "settled beside draining"},
		})},
		{"replaced", Online, serving(Reload{}, Spawned{2, true}, Ready{2}, Listening{2}, Tick{}), halting("drain 2", "draining beside draining", answers{
			"Tick":          {"SIGINT 1", "settled beside signalled"},
			"Exited":        {"SIGKILL 2", "killed beside draining, exited, then recover"},
			"ListenFailed":  {"", "settled beside draining"},
			"Reset":         {"", "settled beside draining"},
			"MemorySampled": trip, "CPUSampled": trip,
		})},
		{"failing its check", Launching, []Event{Start{}, Spawned{Gen: 1}, Tick{}, Probed{1, "refused"}}, halting("SIGINT 1", "signalled", answers{
			"Probed": {"SIGINT 1, <trip>", "signalled, then recover"},
			"Exited": {"SIGKILL 1", "killed, exited, then recover"},
		})},
	}
}

func idleSituations() []situation {
	crashed := []Event{Start{}, Spawned{Gen: 1}, Exited{Gen: 1, Exit: Exit{Code: 1}}, Vacated{1}}
	return []situation{
		{"new", Stopped, nil, answers{
			"Start":    {"spawn 1", "spawning"},
			"Restart":  {"spawn 1", "spawning"},
			"Stop":     {"", "stopped, unwanted"},
			"Shutdown": {"", "stopped, unwanted"},
		}},
		{"shut down", Stopped, []Event{Start{}, Shutdown{}, SpawnSkipped{1}}, answers{
			"Start":   {"spawn 2", "spawning"},
			"Restart": {"spawn 2", "spawning"},
			"Stop":    {"", "stopped, unwanted"},
		}},
		{"waiting", WaitingRestart, crashed, answers{
			"Restart":  {"spawn 2", "spawning"},
			"Stop":     {"<stop>", "stopped, unwanted"},
			"Shutdown": {"<stop>", "stopped"},
			"Reset":    {"", "waiting restart"},
			"Tick":     {"spawn 2", "spawning"},
		}},
		{"errored", Errored, append(crashed, Tick{}, SpawnFailed{2, "no script"}), answers{
			"Start":    {"spawn 3", "spawning"},
			"Restart":  {"spawn 3", "spawning"},
			"Stop":     {"<stop>", "stopped, unwanted"},
			"Shutdown": {"<stop>", "stopped"},
			"Reset":    {"", "errored"},
		}},
	}
}

func liveSituations() []situation {
	alive := func(more answers) answers {
		more["Restart"] = [2]string{"SIGINT 1", "signalled, then restart"}
		more["Stop"] = [2]string{"SIGINT 1", "signalled, then rest, unwanted"}
		more["Shutdown"] = [2]string{"SIGINT 1", "signalled, then rest"}
		more["Exited"] = [2]string{"SIGKILL 1", "killed, exited, then recover"}
		return more
	}
	trip := [2]string{"SIGINT 1, <trip>", "signalled, then recover"}
	return []situation{
		{"spawning", Launching, []Event{Start{}}, answers{
			"Restart":     {"", "spawning, then restart"},
			"Stop":        {"", "spawning, then rest, unwanted"},
			"Shutdown":    {"", "spawning, then rest"},
			"Spawned":     {"<start>", "starting"},
			"SpawnFailed": {"<spawn-failed>, <restart>", "waiting restart"},
		}},
		{"starting", Launching, []Event{Start{}, Spawned{Gen: 1}}, alive(answers{
			"Ready": {"<online>", "settling"},
			"Tick":  {"<online>", "settling"},
		})},
		{"settling", Online, []Event{Start{}, Spawned{Gen: 1}, Ready{1}}, alive(answers{
			"Tick": {"", "settled"}, "MemorySampled": trip, "CPUSampled": trip,
			"Reload": {"spawn 2", "settling beside spawning"},
		})},
		{"settled", Online, []Event{Start{}, Spawned{Gen: 1}, Ready{1}, Tick{}}, alive(answers{
			"MemorySampled": trip, "CPUSampled": trip,
			"Reload": {"spawn 2", "settled beside spawning"},
		})},
	}
}

func endingSituations() []situation {
	online := func(more ...Event) []Event { return append([]Event{Start{}, Spawned{Gen: 1}, Ready{1}}, more...) }
	// The last command decides the sequel, and sends no second signal.
	ending := func(at string, more answers) answers {
		all := answers{"Restart": {"", at + ", then restart"}, "Stop": {"", at + ", then rest, unwanted"}, "Shutdown": {"", at + ", then rest"}}
		maps.Copy(all, more)
		return all
	}
	return []situation{
		{"called off", Launching, []Event{Start{}, Shutdown{}}, ending("spawning", answers{
			"Start":        {"", "spawning, then restart"},
			"Spawned":      {"<start>, SIGINT 1", "signalled, then rest"},
			"SpawnFailed":  {"<spawn-failed>, <stop>", "stopped"},
			"SpawnSkipped": {"<stop>", "stopped"},
		})},
		{"shutting down", Stopping, online(Shutdown{}), ending("signalled", answers{
			"Start":  {"", "signalled, then restart"},
			"Tick":   {"SIGKILL 1", "killed, then rest"},
			"Exited": {"", "signalled, exited, then rest"},
		})},
		{"tripped", Stopping, online(leak(1)), ending("signalled", answers{
			"Reset":  {"", "signalled, then recover"},
			"Tick":   {"SIGKILL 1", "killed, then recover"},
			"Exited": {"", "signalled, exited, then recover"},
		})},
		{"restarting, its leader gone", Stopping, online(Restart{ReasonUser}, Exited{Gen: 1}), ending("signalled, exited", answers{
			"Tick":    {"SIGKILL 1", "killed, exited, then restart"},
			"Vacated": {"<exit>, <restart>, spawn 2", "spawning"},
		})},
		{"killed", Stopping, online(Restart{ReasonUser}, Tick{}), ending("killed", answers{
			"Exited": {"", "killed, exited, then restart"},
		})},
		{"crashed", Stopping, online(Exited{Gen: 1}), ending("killed, exited", answers{
			"Reset":   {"", "killed, exited, then recover"},
			"Vacated": {"<exit>, <restart>", "waiting restart"},
		})},
	}
}

// reach returns a row in the situation. Any deadline is due at each event.
func (s situation) reach(t *testing.T) *row {
	t.Helper()
	settings := guarded(spec.Patch{"wait_ready": true, "restart_delay": "1s", "max_restarts": "2", "reload_timeout": "3s"})
	if slices.ContainsFunc(s.path, func(event Event) bool { return nameOf(event) == "Probed" }) {
		settings["health"] = checkTwice()
	}
	r := newRow(t, settings)
	for _, event := range s.path {
		r.feed(event)
		r.now = r.now.Add(4 * time.Second)
	}
	r.is(s.status)
	return r
}

func TestEverySituationAnswersEveryEvent(t *testing.T) {
	for _, s := range situations() {
		for _, event := range append(commands(), news(s.reach(t).Gen)...) {
			t.Run(s.name+"/"+nameOf(event), func(t *testing.T) {
				r := s.reach(t)
				want, listed := s.answer(event, r.State)
				if !listed {
					r.ignores(event)
				} else if effects := r.feed(event); [2]string{effects, place(r.State)} != want {
					t.Errorf("got %q and %q, want %q", effects, place(r.State), want)
				}
				r.update()
			})
		}
	}
}

func TestEverySituationIgnoresNewsOfAnotherIncarnation(t *testing.T) {
	for _, s := range situations() {
		t.Run(s.name, func(t *testing.T) {
			r := s.reach(t)
			for _, event := range append(news(0), news(r.Gen+1)...) {
				r.ignores(event)
			}
		})
	}
}

// A new event or phase fails this test until the table above has it.
func TestTheTableIsComplete(t *testing.T) {
	covered := map[string]bool{}
	for _, event := range append(commands(), news(1)...) {
		covered[nameOf(event)] = true
	}
	for _, s := range situations() {
		covered[string(s.reach(t).Current.Phase)], covered[string(s.status)] = true, true
	}
	declaration := regexp.MustCompile(`(?m)^func \((?:\w+ )?(\w+)\) apply\(|^\t\w+ +(?:Phase|Status) = "(.+?)"`)
	files, _ := filepath.Glob("*.go")
	declared := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			if declared++; !covered[match[1]+match[2]] {
				t.Errorf("%s declares %s, which the table lacks", file, match[1]+match[2])
			}
		}
	}
	if declared == 0 {
		t.Error("found no declaration in the source")
	}
}
