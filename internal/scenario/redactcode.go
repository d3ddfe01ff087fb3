package scenario

import (
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/input"
)

var (
	stringLiteral = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`?|//.*")
	// nameBeforeLiteral ends the code before a literal that is given to a variable, a field, a key or a function.
	nameBeforeLiteral = regexp.MustCompile(`([\w-]+)(?:",|"?\]?(?: +string)?\s*(?::?=+|!=|:|\())\s*(?:\[\]byte\()?$`)
	// nameBeforeSecondArgument is the same for a second argument, as in SetBasicAuth.
	nameBeforeSecondArgument = regexp.MustCompile(`([\w-]+)\(\s*(?:"[^"]*"|[\w.]+),\s*$`)
	// settingInLiteral and schemeInLiteral leave a query's placeholders alone.
	settingInLiteral = regexp.MustCompile(`([\w-]+)=` + literalValue)
	schemeInLiteral  = regexp.MustCompile(`(?i)(bearer )` + literalValue)
	fieldInLiteral   = regexp.MustCompile(`([\w-]+)(\\?"\s*:\s*\\?")[^"\\]+`)
	// plainlySecret is the words that are part of no harmless one, so they count wherever they stand in a name.
	plainlySecret = regexp.MustCompile(`(?i)secret|token|session|passw|credential|authcode|apikey`)
	// lookupKey is a name such as sortKey or cache_key, whose key finds or orders data and opens nothing.
	lookupKey = regexp.MustCompile(`(?i)^(sort|order|group|cache|primary|foreign|partition|shard|lock|context|ctx)_?keys?$`)
	// capitalizedWord and wordOfName split "APIKeyID" and "api_key" into their words.
	capitalizedWord = regexp.MustCompile(`[A-Z][a-z]{2}`)
	wordOfName      = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+s?`)
)

const literalValue = `[^\s,&;"$?%` + "`" + `]+`

// longSecretWords begin with one of input.SecretWords, as "author", "keyword" and "signal" do too.
var longSecretWords = strings.Fields("password passwd passphrase passcode authorization authentication signature signing")

// namesSecret reports whether a name in code is a secret's. It goes by whole words, since code is shown to be read.
func namesSecret(name string) bool {
	if plainlySecret.MatchString(name) {
		return true
	}
	if lookupKey.MatchString(name) {
		return false
	}
	name = capitalizedWord.ReplaceAllString(name, " $0")
	return slices.ContainsFunc(wordOfName.FindAllString(name, -1), func(word string) bool {
		word = strings.ToLower(word)
		endsIn := func(secret string) bool {
			return strings.HasSuffix(word, secret) || strings.HasSuffix(word, secret+"s")
		}
		return slices.ContainsFunc(input.SecretWords, endsIn) || slices.ContainsFunc(longSecretWords, endsIn)
	})
}

func followsSecretName(code string) bool {
	for _, pattern := range []*regexp.Regexp{nameBeforeLiteral, nameBeforeSecondArgument} {
		if match := pattern.FindStringSubmatch(code); match != nil && namesSecret(match[1]) {
			return true
		}
	}
	return false
}

// RedactCode hides secrets that are written into a line of Go, and leaves its names alone.
func RedactCode(line string) string {
	var shown strings.Builder
	from := 0
	for _, at := range stringLiteral.FindAllStringIndex(line, -1) {
		literal := line[at[0]:at[1]]
		isComment := literal[0] == '/'
		if !isComment && len(literal) > len(`"abc"`) && followsSecretName(line[:at[0]]) {
			literal = `"` + redacted + `"`
		}
		shown.WriteString(line[from:at[0]] + redactLiteral(literal))
		from = at[1]
	}
	return shown.String() + line[from:]
}

func redactLiteral(literal string) string {
	literal = urlPassword.ReplaceAllString(literal, "${1}"+redacted+"@")
	literal = schemeInLiteral.ReplaceAllString(literal, "${1}"+redacted)
	literal = basicValue.ReplaceAllString(literal, "${1}"+redacted)
	literal = fieldInLiteral.ReplaceAllStringFunc(literal, func(field string) string {
		if match := fieldInLiteral.FindStringSubmatch(field); namesSecret(match[1]) {
			return match[1] + match[2] + redacted
		}
		return field
	})
	literal = settingInLiteral.ReplaceAllStringFunc(literal, func(setting string) string {
		name, value, _ := strings.Cut(setting, "=")
		if namesSecret(name) && !strings.HasSuffix(value, "."+name) { // as in a join, which sets nothing
			return name + "=" + redacted
		}
		return name + "=" + redactLiteral(value)
	})
	return redactOpaque(literal)
}
