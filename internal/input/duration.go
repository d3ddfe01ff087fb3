package input

import (
	"strings"
	"time"
)

// ParseDuration takes a bare number as seconds, as wrk does.
func ParseDuration(text string) (time.Duration, error) {
	if text != "" && strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	return time.ParseDuration(strings.ToLower(text))
}
