package service

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// UsageError is a mistake in a command line.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Flags is a command line. Each flag's own default is the first draft's.
type Flags struct{ *flag.FlagSet }

// NewFlags takes what --help says above the flags.
func NewFlags(synopsis string) Flags {
	set := flag.NewFlagSet(synopsis, flag.ContinueOnError)
	set.SetOutput(io.Discard) // errors are returned, and printed once
	return Flags{set}
}

// Listen adds --listen.
func (f Flags) Listen(address *string, byDefault string) {
	f.StringVar(address, "listen", byDefault, "the `address` to serve at")
}

// Choice adds a flag that takes one of a few words, the first by default.
func (f Flags) Choice(value *string, name, usage string, words ...string) {
	*value = words[0]
	f.Func(name, fmt.Sprintf("%s: `%s`", usage, strings.Join(words, "|")), func(word string) error {
		*value = word
		if !slices.Contains(words, word) {
			return fmt.Errorf("it is one of %s", strings.Join(words, ", "))
		}
		return nil
	})
}

// Given reports whether a flag has been set.
func (f Flags) Given(name string) (given bool) {
	f.Visit(func(one *flag.Flag) { given = given || one.Name == name })
	return given
}

// Read parses a command line that has only flags. After --help the error is flag.ErrHelp.
func (f Flags) Read(arguments []string) error {
	switch err := f.Parse(arguments); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Printf("%s\n\n", f.Name())
		f.SetOutput(os.Stdout)
		f.PrintDefaults()
		return err
	case err != nil:
		return UsageError(err.Error() + "; see --help")
	case f.NArg() > 0:
		return UsageError(fmt.Sprintf("%q is not a flag; see --help", f.Arg(0)))
	}
	return nil
}

// ReadWithPreset adds --preset, and is then Read. The tuned preset, which is the default, stands for
// the words of tuned, such as "--pool=pgx". A flag on the command line outranks it.
func (f Flags) ReadWithPreset(arguments []string, tuned string) error {
	var preset string
	f.Choice(&preset, "preset", "first-draft is each flag's first choice or default, and tuned is "+tuned,
		"tuned", "first-draft")
	if err := f.Read(arguments); err != nil || preset != "tuned" {
		return err
	}
	for word := range strings.FieldsSeq(tuned) {
		name, value, valued := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		if !valued {
			value = "true"
		}
		if f.Given(name) {
			continue
		}
		if err := f.Lookup(name).Value.Set(value); err != nil { // not f.Set, after which it would count as given
			return err
		}
	}
	return nil
}
