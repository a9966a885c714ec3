package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// respell rewrites the forms that pm2 accepts and pflag does not: a negative
// count, and values that a flag may or may not have.
func respell(root *cobra.Command, line []string) []string {
	cmd, args, err := root.Find(line)
	switch {
	case err != nil || cmd == root:
		return line
	case cmd.Name() == "scale":
		args = shieldNegative(args)
	default:
		args = attachValues(cmd.Flags(), args)
	}
	return append([]string{cmd.Name()}, args...)
}

// shieldNegative moves a negative number behind a --, where it is not a flag.
func shieldNegative(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool { return isFlag(arg) && isDigits(arg[1:]) })
	if i < 0 || slices.Contains(args, "--") {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func isDigits(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// exitCodesFlag takes every number that follows it.
const exitCodesFlag = "stop-exit-codes"

// A claim is a word that may be a value of the flag before it.
type claim struct {
	at   int
	flag string // by its long name
}

// attachValues turns "--watch src" into "--watch=src", and the further codes of
// "--stop-exit-codes 0 3" into flags of their own. Where that would leave the
// command nothing to act on, as in "start --watch app.js", one word stays free.
func attachValues(flags *pflag.FlagSet, args []string) []string {
	args = slices.Clone(args)
	var claims []claim
	hasSubject := false
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !isFlag(args[i]) {
			hasSubject = true
			continue
		}
		flag, glued := lastFlag(flags, args[i])
		switch {
		case flag == nil:
			continue
		case takesOptional(flag) && glued != "" && glued[0] != '=':
			args[i] = strings.TrimSuffix(args[i], glued) + "=" + glued
		case glued != "" || i+1 == len(args):
		case flag.NoOptDefVal == "":
			i++
		case takesOptional(flag) && !isFlag(args[i+1]):
			i++
			claims = append(claims, claim{i, flag.Name})
		}
		for flag.Name == exitCodesFlag && i+1 < len(args) && isDigits(args[i+1]) {
			i++
			claims = append(claims, claim{i, flag.Name})
		}
	}
	if !hasSubject {
		claims = releaseSubject(claims, args)
	}
	for _, c := range slices.Backward(claims) {
		if takesOptional(flags.Lookup(c.flag)) {
			args = slices.Replace(args, c.at-1, c.at+1, args[c.at-1]+"="+args[c.at])
		} else {
			args[c.at] = "--" + c.flag + "=" + args[c.at]
		}
	}
	return args
}

// lastFlag returns the flag that ends an argument such as --name=x or -fl, and
// the text that is glued to it.
func lastFlag(flags *pflag.FlagSet, arg string) (flag *pflag.Flag, glued string) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		name, _, _ := strings.Cut(long, "=")
		return flags.Lookup(name), long[len(name):]
	}
	for i := 1; i < len(arg); i++ {
		if flag = flags.ShorthandLookup(arg[i : i+1]); flag != nil && !isSwitch(flag) {
			return flag, arg[i+1:]
		}
	}
	return nil, ""
}

func isSwitch(flag *pflag.Flag) bool { return strings.HasPrefix(flag.Value.Type(), "bool") }

func takesOptional(flag *pflag.Flag) bool { return flag.NoOptDefVal != "" && !isSwitch(flag) }

// releaseSubject drops the claim on the word that is most like a script or a
// target: the first file, or else the last word. A log or an exit code is neither.
func releaseSubject(claims []claim, args []string) []claim {
	subject := -1
	for i, c := range claims {
		if strings.HasSuffix(args[c.at], ".log") || c.flag == exitCodesFlag {
			continue
		}
		if subject = i; isFile(args[c.at]) {
			break
		}
	}
	if subject < 0 {
		return claims
	}
	return slices.Delete(claims, subject, subject+1)
}
