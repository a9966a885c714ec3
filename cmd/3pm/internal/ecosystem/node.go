package ecosystem

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"threepm/agent/api"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// evaluationLimit leaves a file time to fetch its secrets.
const evaluationLimit = 15 * time.Second

//go:embed evaluate.mjs
var evaluator string

// An evaluation is what came of a JavaScript file.
type evaluation struct {
	Config any `json:"config"`
	// Env is the variables that the file set in process.env, as dotenv does.
	Env   table  `json:"env"`
	Error string `json:"error"`
	Line  int    `json:"line"`
}

// evaluate has the user's node load a file. What the file prints goes to
// standard error, apart from 3pm's results.
func evaluate(origin api.Origin, shell spec.Env, limit time.Duration) (evaluation, error) {
	var result evaluation
	node, err := nodeCommand(origin, shell)
	if err != nil {
		return result, err
	}
	answers, theirs, err := os.Pipe()
	if err != nil {
		return result, err
	}
	defer answers.Close()
	node.ExtraFiles = []*os.File{theirs}
	err = errors.Join(answers.SetReadDeadline(time.Now().Add(limit)), node.Start())
	theirs.Close()
	if err != nil {
		return result, fmt.Errorf("cannot run node: %w", err)
	}
	err = json.NewDecoder(io.LimitReader(answers, command.MaxConfigBytes)).Decode(&result)
	// Whatever node still does is of no use, and how it ends adds nothing.
	_ = node.Process.Kill()
	_ = node.Wait()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return result, fmt.Errorf("is still loading after %s; look for an endless loop or wait in it", limit)
	case errors.Is(err, io.EOF):
		return result, errors.New("node ended before the file gave its apps; look for a process.exit, or a promise that never settles")
	case err != nil:
		return result, fmt.Errorf("cannot read what it exports: %w", err)
	case result.Line > 0:
		return result, fmt.Errorf("line %d: %s", result.Line, result.Error)
	case result.Error != "":
		return result, errors.New(result.Error)
	}
	return result, nil
}

func nodeCommand(origin api.Origin, shell spec.Env) (*exec.Cmd, error) {
	node := exec.Command("node", "--input-type=module", "--eval", evaluator, origin.File)
	if node.Err != nil {
		return nil, errors.New("is JavaScript, and node is not on PATH; install Node, or describe the apps in TOML, JSON or YAML")
	}
	node.Dir, node.Stdout, node.Stderr = origin.Base, os.Stderr, os.Stderr
	env, err := command.Environment(&spec.Spec{}, shell)
	if err != nil {
		return nil, err
	}
	for name, value := range env.With(spec.Env{"PWD": origin.Base}) {
		node.Env = append(node.Env, name+"="+value)
	}
	return node, nil
}
