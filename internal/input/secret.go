package input

import (
	"slices"
	"strings"
)

// SecretWords are those that a secret's name is likely to have in it.
var SecretWords = []string{"pass", "pwd", "secret", "token", "key", "auth", "sig", "session", "cookie", "credential", "jwt", "bearer", "otp"}

// IsSecretName reports whether a header, field or variable of that name is likely to hold a secret.
func IsSecretName(name string) bool {
	name = strings.ToLower(name)
	return name == "code" || name == "sid" || name == "pw" || slices.ContainsFunc(SecretWords, func(word string) bool { return strings.Contains(name, word) })
}
