// Package completions owns the scripts that have a shell ask 3pm what may come
// next. Cobra's own are not used: they eval the command line, and bash's also
// expands the answers, so an app's name could run as a command.
package completions

import "embed"

//go:embed 3pm.bash 3pm.fish 3pm.zsh
var scripts embed.FS

// Script returns the script for bash, fish or zsh.
func Script(shell string) (script []byte, ok bool) {
	script, err := scripts.ReadFile("3pm." + shell)
	return script, err == nil
}
