// Package packaging owns what the .deb and the .rpm hold beside the programs:
// the unit files and the maintainer scripts. The script `build` makes them.
package packaging

//go:generate go test -run TestUnitFilesFollowTheDefinition -update
