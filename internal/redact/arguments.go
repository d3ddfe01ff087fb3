package redact

import (
	"path/filepath"
	"strings"
)

// Arguments returns a copy of a command line with its secrets hidden. A word may also be NAME=VALUE.
func (s *Secrets) Arguments(arguments []string) []string {
	shown := make([]string, len(arguments))
	for i, argument := range arguments {
		spans := s.appendKnown(secretsOfArgument(arguments, i), argument)
		shown[i] = hide(argument, appendTokens(spans, argument, keepNoID))
	}
	return shown
}

// AddArguments learns the secrets that a command line's structure shows.
func (s *Secrets) AddArguments(arguments []string) {
	for i, argument := range arguments {
		s.Add(valuesOf(argument, secretsOfArgument(arguments, i))...)
	}
}

// secretsOfArgument returns the spans of arguments[i] that are secrets by their structure or by the words before them.
func secretsOfArgument(arguments []string, i int) []span {
	argument, previous := arguments[i], ""
	if i > 0 {
		previous = arguments[i-1]
	}
	spans := appendStructured(nil, argument, oneValue)
	from := func(start int) []span { return append(spans, span{start, len(argument)}) }
	name, value, isSetting := strings.Cut(argument, "=")
	user, _, hasPassword := strings.Cut(argument, ":")
	program := filepath.Base(arguments[0])
	isMySQLClient := strings.HasPrefix(program, "mysql") || strings.HasPrefix(program, "mariadb")
	switch {
	case isSecretFlag(previous, argument), previous == "Bearer", previous == "Basic":
		return from(0)
	case isSetting && all(name, isNameByte) && IsSecretName(name) && holdsSecret(name, value):
		return from(len(name) + 1)
	case program == "curl" && (previous == "-u" || previous == "--user") && hasPassword:
		return from(len(user) + 1)
	case program == "redis-cli" && previous == "-a":
		return from(0)
	case isMySQLClient && strings.HasPrefix(argument, "-p"):
		return from(len("-p"))
	}
	return spans
}
