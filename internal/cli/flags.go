package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/units"
)

// parsedFlag is a flag whose text is checked as it is read.
type parsedFlag[T any] struct {
	into  *T
	kind  string
	parse func(string) (T, error)
	text  string
}

func parsed[T any](into *T, kind string, parse func(string) (T, error)) pflag.Value {
	return &parsedFlag[T]{into: into, kind: kind, parse: parse}
}

func (f *parsedFlag[T]) String() string { return f.text }
func (f *parsedFlag[T]) Type() string   { return f.kind }

func (f *parsedFlag[T]) Set(text string) (err error) {
	f.text = text
	*f.into, err = f.parse(text)
	return err
}

// aboveZero refuses 0, which on the wire would mean that nothing was asked.
func aboveZero[T int64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && value <= 0 {
			err = errors.New("it must be above 0; leave the flag out for the default")
		}
		return value, err
	}
}

func vcoresFlag(thousandths *int64) pflag.Value {
	return parsed(thousandths, "N", aboveZero(units.ParseVCores))
}

func sizeFlag(mib *int64) pflag.Value { return parsed(mib, "SIZE", aboveZero(units.ParseSize)) }

func durationFlag(d *time.Duration) pflag.Value {
	return parsed(d, "DURATION", aboveZero(units.ParseDuration))
}

func countFlag(n *int) pflag.Value { return parsed(n, "N", parseCount) }

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a count; give a whole number such as 0 or 3", text)
	}
	return int(n), nil
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if !slices.Contains(choices, T(text)) {
			return "", fmt.Errorf("%q is not one of %s", text, strings.Join(words(choices), ", "))
		}
		return T(text), nil
	}
}

// listOf reads values with commas between them, and drops repeats.
func listOf[T comparable](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) (list []T, _ error) {
		for part := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			if !slices.Contains(list, value) {
				list = append(list, value)
			}
		}
		return list, nil
	}
}

func words[T any](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = fmt.Sprint(value)
	}
	return all
}

// flagError rewords what pflag reports, and offers the nearest flag to one that does not exist.
func flagError(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return exitError{exitUsage, fmt.Errorf("--%s: %w", bad.GetFlag().Name, bad.Unwrap())}
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		if near := nearestFlag(cmd, unknown.GetSpecifiedName()); near != "" {
			return usageError(cmd, "%v; did you mean --%s?", err, near)
		}
	}
	return usageError(cmd, "%v", err)
}

func nearestFlag(cmd *cobra.Command, name string) (nearest string) {
	// What the same things are called by Slurm, Docker and our own configuration.
	known := map[string]string{
		"cpus": "vcores", "cpu": "vcores", "cpus-per-task": "vcores", "mem": "memory", "partition": "queue",
		"pool": "queue", "timeout": "time", "job-name": "name",
	}
	if cmd.Flags().Lookup(known[name]) != nil {
		return known[name]
	}
	least := 3
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if distance := levenshtein.ComputeDistance(name, flag.Name); distance < least {
			nearest, least = flag.Name, distance
		}
	})
	return nearest
}

// many stands for no upper bound on arguments.
const many = -1

// arguments checks how many arguments there are. what names those that must be given.
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return usageError(cmd, "`%s` needs %s", cmd.CommandPath(), what)
		}
		if most != many && len(args) > most {
			return usageError(cmd, "unexpected argument %q", args[most])
		}
		return nil
	}
}

func noArguments(cmd *cobra.Command, args []string) error { return arguments(0, 0, "")(cmd, args) }

func parseJobID(text string) (client.JobID, error) {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil || id == 0 {
		return 0, exitError{exitUsage, fmt.Errorf("%q is not a job's id; `allot jobs` lists them", text)}
	}
	return client.JobID(id), nil
}
