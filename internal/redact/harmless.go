package redact

import (
	"net/netip"
	"regexp"
	"strings"
)

var (
	switchWords = strings.Fields(`true false yes no on off none null nil <nil> enabled disabled required optional`)
	// commonValues are the usual values of settings. Shorter words need not be listed.
	commonValues = strings.Fields(`always console default development integration localhost logfmt mariadb memcached
		memory mongodb normal notice postgres postgresql preview primary production random release replica sandbox silent
		sqlite sqlite3 staging standard stderr stdout strict testing verbose warning`)

	quantity = regexp.MustCompile(`^-?(\d{1,9}(\.\d+)?(%|[kKMGT]i?B?|B)?|(\d+(\.\d+)?(ns|us|ms|s|m|h|d))+)$`)
	version  = regexp.MustCompile(`^v?\d+(\.\d+)+$`)
	address  = regexp.MustCompile(`^(([a-z\d-]+\.)+[a-z]{2,}(:\d{1,5})?|([a-z\d_.-]*|\[[\da-f:]+\]):\d{1,5})$`)
	filePath = regexp.MustCompile(`^(\.{0,2}/|~/|[A-Z]:\\)[\w./\\-]*$`)
	// runtimeVariable matches the settings of Go's runtime and build.
	runtimeVariable = regexp.MustCompile(
		`^GO(GC|MEMLIMIT|MAXPROCS|DEBUG|EXPERIMENT|TRACEBACK|TOOLCHAIN|AMD64|ARM64|RACE)$`)
)

// holdsSecret reports whether a value is a secret, given that its name suggests one. AUTH=off, SESSIONS=10 and
// TOKEN_TTL=1h are none.
func holdsSecret(name, value string) bool {
	const shortestNumericSecret = 6
	switch {
	case value == "" || value == Mark || isOneOf(value, switchWords):
		return false
	case passwordName.MatchString(name):
		return true
	case quantity.MatchString(value) && len(value) < shortestNumericSecret:
		return false
	}
	return !namesSetting(name)
}

// isOrdinary reports whether a setting whose name suggests no secret is plainly not one. To hide such a value wherever
// it occurs would make a log unreadable.
func isOrdinary(name, value string) bool {
	const longestShortWord = 5
	if namesSetting(name) || runtimeVariable.MatchString(name) {
		return true
	}
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		isShortWord := len(item) <= longestShortWord && all(item, isLetter)
		isUsualWord := isShortWord || isOneOf(item, commonValues) || isOneOf(item, switchWords)
		isNumber := quantity.MatchString(item) || version.MatchString(item)
		if !isUsualWord && !isNumber && !isLocation(item) {
			return false
		}
	}
	return true
}

// isLocation reports whether text is a host, an address or a file's path.
func isLocation(text string) bool {
	_, notIP := netip.ParseAddr(text)
	_, notNetwork := netip.ParsePrefix(text)
	return notIP == nil || notNetwork == nil || address.MatchString(text) || filePath.MatchString(text)
}
