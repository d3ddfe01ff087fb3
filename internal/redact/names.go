package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// secretWords are those that a secret's name is likely to have in it.
	secretWords = strings.Fields(`pass pwd secret token key auth sig session sessid cookie credential jwt bearer otp`)
	// shortSecretWords count only at the end of a name, as a word of their own.
	shortSecretWords = strings.Fields(`sid pw pin salt`)
	// innocentWords have one of secretWords in them by chance.
	innocentWords = strings.Fields(`assign authmechanism author authsource bypass compass design footprint hockey insight
		keyboard keyword monkey passed passenger passive signal signup sortkey sort_key sort-key
		turkey`)
	// longSecretWords begin with one of secretWords, as "author" and "signal" do too.
	longSecretWords = strings.Fields(`password passwd passphrase passcode authorization authorisation authorize
		authentication signature signing`)
	// settingWords end the name of a setting that is no secret, even if it is about one, as in TOKEN_TTL.
	settingWords = strings.Fields(`
		addr address algorithm backend class cluster count database desktop dir disabled domain driver enabled
		endpoint engine env environment file folder format header home host hostname hosts interval issuer lang
		language length level listen locale method mode name namespace path policy pool port prefix profile protocol
		provider region scheme server size sock socket stage strategy timeout timezone ttl type tz uri url version
		zone`)

	secretPrefixes     = newPrefixSet(secretWords...)
	longSecretPrefixes = newPrefixSet(longSecretWords...)
	innocentPrefixes   = newPrefixSet(innocentWords...)

	// plainlySecret matches the words that are part of no harmless one, so they count wherever they stand in a name.
	plainlySecret = regexp.MustCompile(`(?i)secret|token|session|sessid|passw|credential|authcode|apikey`)
	// passwordName matches a name whose value is a secret whatever it looks like.
	passwordName = regexp.MustCompile(`(?i)(pass(w(or)?d|phrase|code)?|pwd|secret|token|api.?key|otp|(\b|_)(pin|pw))$`)
	// lookupKey matches a name such as sortKey or cache_key, whose key finds or orders data and opens nothing.
	lookupKey = regexp.MustCompile(
		`(?i)^(sort|order|group|cache|primary|foreign|partition|shard|lock|context|ctx)_?keys?$`)
	// capitalizedWord and wordOfName split "APIKeyID" and "api_key" into their words.
	capitalizedWord = regexp.MustCompile(`[A-Z][a-z]{2}`)
	wordOfName      = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+s?`)
)

// IsSecretName reports whether a header, parameter, field or variable of that name is likely to hold a secret. It errs
// towards yes, and does not allocate.
func IsSecretName(name string) bool {
	lastWord := name[skipBack(name, len(name), isLetter):]
	if strings.EqualFold(name, "code") || isOneOf(lastWord, shortSecretWords) {
		return true
	}
	for rest := name; rest != ""; {
		// "Authorization" begins with "author".
		if longSecretPrefixes.match(rest) > 0 {
			return true
		}
		innocent := innocentPrefixes.match(rest)
		if innocent == 0 && secretPrefixes.match(rest) > 0 {
			return true
		}
		rest = rest[max(innocent, 1):]
	}
	return false
}

// prefixSet is lowercase words by their first letter.
type prefixSet [wordEdge + 1][]string

func newPrefixSet(words ...string) *prefixSet {
	set := new(prefixSet)
	for _, word := range words {
		first := letterIndex(word[0])
		set[first] = append(set[first], word)
	}
	return set
}

// match returns the length of the word that text starts with in either case, or zero.
func (set *prefixSet) match(text string) int {
	if text == "" {
		return 0
	}
	for _, word := range set[letterIndex(text[0])] {
		if len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) {
			return len(word)
		}
	}
	return 0
}

func isOneOf(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}

// wordsOf splits a name in any usual style into lowercase words.
func wordsOf(name string) []string {
	words := wordOfName.FindAllString(capitalizedWord.ReplaceAllString(name, " $0"), -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// hasSecretWord is a stricter IsSecretName that goes by whole words. It keeps code and logs readable.
func hasSecretWord(name string) bool {
	if !IsSecretName(name) || lookupKey.MatchString(name) {
		return false
	}
	if plainlySecret.MatchString(name) || passwordName.MatchString(name) {
		return true
	}
	return slices.ContainsFunc(wordsOf(name), func(word string) bool {
		endsIn := func(secret string) bool {
			return strings.HasSuffix(word, secret) || strings.HasSuffix(word, secret+"s")
		}
		return slices.ContainsFunc(secretWords, endsIn) || slices.ContainsFunc(longSecretWords, endsIn)
	})
}

// namesSetting reports whether the last word of a name says that its value is an ordinary setting.
func namesSetting(name string) bool {
	words := wordsOf(name)
	return len(words) > 0 && slices.Contains(settingWords, words[len(words)-1])
}
