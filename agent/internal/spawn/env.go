package spawn

import (
	"maps"
	"strconv"

	"threepm/agent/command"
	"threepm/policy/spec"
)

// Environment returns the variables that a spawn of the plan would get. The
// error is the one that would fail it for a missing file, folder or program.
func Environment(plan Plan) (spec.Env, error) {
	env, _, err := resolve(plan)
	return env, err
}

func resolve(plan Plan) (spec.Env, command.Command, error) {
	env, err := command.Environment(plan.Spec, plan.Shell)
	if err != nil {
		return nil, command.Command{}, err
	}
	program, err := command.Resolve(plan.Spec, env)
	if _, chosen := env["PYTHONUNBUFFERED"]; program.Runtime == command.Python && !chosen {
		env["PYTHONUNBUFFERED"] = "1"
	}
	maps.Copy(env, spec.ParseEnviron(plan.Marker.Environ()))
	env["THREEPM_APP"] = plan.Spec.Name
	env["PWD"] = plan.Spec.Cwd
	env["pm_id"] = strconv.Itoa(plan.Marker.ID)
	env["NODE_APP_INSTANCE"] = strconv.Itoa(plan.Instance)
	if plan.Spec.DenyGPU {
		// Set but empty hides every device; unset would show them all.
		env["CUDA_VISIBLE_DEVICES"] = ""
		env["NVIDIA_VISIBLE_DEVICES"] = "none"
		env["HIP_VISIBLE_DEVICES"] = ""
		env["ROCR_VISIBLE_DEVICES"] = ""
	}
	return env, program, err
}

func environ(env spec.Env) []string {
	entries := make([]string, 0, len(env))
	for _, name := range env.Names() {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}
