// Package packaging owns what the .deb and the .rpm hold beside the programs:
// the unit files, the maintainer scripts and the shells' completions. The script
// `build` makes them, with man pages from the CLI's help.
package packaging

//go:generate go test -run TestUnitFilesFollowTheDefinition -update
