package ecosystem

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"threepm/agent/command"
)

// A source names a file in the errors and warnings about it.
type source struct {
	path     string // as the user gave it
	warnings []string
}

func (s *source) blame(err error) error { return fmt.Errorf("%s: %w", s.path, err) }

// warnf notes a warning, unless it has been noted already.
func (s *source) warnf(format string, args ...any) {
	if warning := s.path + ": " + fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// read returns the text of a file or, for no path, of standard input. Its error
// leaves out the path, which [source.blame] adds as the user wrote it.
func read(path string) (text []byte, err error) {
	file := os.Stdin
	if path != "" {
		if file, err = os.Open(path); err != nil {
			return nil, withoutPath(err)
		}
		defer file.Close()
	}
	if text, err = command.ReadText(file); err != nil {
		return nil, withoutPath(err)
	}
	// A carriage return would otherwise end up inside values of several lines.
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
