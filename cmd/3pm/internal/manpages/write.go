//go:build ignore

// This writes the man pages into the folder that it is given. It is left out of
// ./cmd/..., which builds the two programs alone.
package main

import (
	"log"
	"os"

	"threepm/cmd/3pm/internal/manpages"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run write.go DIR")
	}
	if err := manpages.WriteAll(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
