package spawn

import (
	"fmt"
	"maps"
	"strconv"

	"threepm/agent/account"
	"threepm/agent/command"
	"threepm/policy/spec"
)

// Check returns the error that a spawn of the plan is sure to meet, if any.
func Check(plan Plan) error {
	who, err := account.For(plan.Spec)
	if err != nil {
		return err
	}
	_, program, err := resolve(plan, who)
	if err != nil {
		return err
	}
	if _, err := program.Clusters(plan.Spec, plan.Rows); err != nil {
		return err
	}
	return plan.Route.Check(who)
}

// Environment returns the variables that a spawn of the plan would get. The
// error is the one that would fail it for a missing file, folder or program.
func Environment(plan Plan) (spec.Env, error) {
	who, err := account.For(plan.Spec)
	if err != nil {
		return nil, err
	}
	env, _, err := resolve(plan, who)
	return env, err
}

func resolve(plan Plan, who *account.Account) (env spec.Env, program command.Command, err error) {
	shell := plan.Shell
	if who != nil {
		shell = shell.With(who.Env)
	}
	err = who.Guard(plan.Spec.EnvFile, func() (err error) {
		env, err = command.Environment(plan.Spec, shell)
		return err
	})
	if err != nil {
		return nil, program, err
	}
	err = who.Do(func() (err error) {
		program, err = command.Resolve(plan.Spec, env)
		return err
	})
	if _, chosen := env["PYTHONUNBUFFERED"]; !chosen { // also for a Python behind a wrapper
		env["PYTHONUNBUFFERED"] = "1"
	}
	maps.Copy(env, spec.ParseEnviron(plan.Marker.Environ()))
	env["THREEPM_APP"] = plan.Spec.Name
	env["PWD"] = plan.Spec.Cwd
	env["pm_id"] = strconv.Itoa(plan.Marker.ID)
	env["pm_exec_path"] = plan.Spec.Script
	if _, own := plan.Spec.Env["name"]; !own {
		env["name"] = plan.Spec.Name
	}
	env[plan.Spec.InstanceVar] = strconv.Itoa(plan.Instance)
	if name := plan.Spec.IncrementVar; name != "" {
		base, parseErr := strconv.Atoi(env[name])
		if parseErr != nil {
			return nil, program, fmt.Errorf("increment_var: %s is not set to a whole number; give it the first instance's value in env", name)
		}
		env[name] = strconv.Itoa(base + plan.Instance)
	}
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
