package input

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var numberForm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([kKMG]?)$`)

// ParseNumber takes wrk's suffixes. A lower-case m is left out: it could be minutes.
func ParseNumber(text string) (float64, bool) {
	m := numberForm.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	n, err := strconv.ParseFloat(m[1]+map[string]string{"k": "e3", "K": "e3", "M": "e6", "G": "e9"}[m[2]], 64)
	return n, err == nil
}

// ParseShare reads "30%" as 0.3, and any other number as it is.
func ParseShare(text string) (float64, bool) {
	number, isPercent := strings.CutSuffix(text, "%")
	n, ok := ParseNumber(strings.TrimSpace(number))
	if isPercent {
		n /= 100
	}
	return n, ok
}

// ParseDuration takes a bare number as seconds, as wrk does.
func ParseDuration(text string) (time.Duration, error) {
	if text != "" && strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	return time.ParseDuration(strings.ToLower(text))
}

var sizeForm = regexp.MustCompile(`^(\d+\.?\d*) ?(?i:([kmgt])(i?)b?|b)?$`)

// ParseSize reads bytes. M is a million, as in Kubernetes, and Mi is 2^20. A lone
// lower-case letter is Docker's, and binary.
func ParseSize(text string) (float64, bool) {
	m := sizeForm.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	base, power := 1000.0, strings.Index("kmgt", strings.ToLower(m[2]))+len(m[2])
	if m[3] != "" || m[2] != strings.ToUpper(m[2]) && strings.HasSuffix(text, m[2]) {
		base = 1024
	}
	n, err := strconv.ParseFloat(m[1], 64)
	return n * math.Pow(base, float64(power)), err == nil
}
