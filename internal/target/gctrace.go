package target

import (
	"bytes"
	"regexp"
	"time"
)

// A gctrace line's clock figures are a stop, the marking and another stop.
var collectionLine = regexp.MustCompile(`^gc \d+ @[\d.]+s \d+%[^:]*: (\d{1,9}(?:\.\d+)?)\+[\d.]+\+(\d{1,9}(?:\.\d+)?) ms clock`)

// parseCollection reads how long the world was stopped from a line of GODEBUG=gctrace=1.
func parseCollection(line []byte) (pause time.Duration, isOne bool) {
	if !bytes.HasPrefix(line, []byte("gc ")) {
		return 0, false
	}
	match := collectionLine.FindSubmatch(line)
	if match == nil {
		return 0, false
	}
	pause, _ = time.ParseDuration(string(match[1]) + "ms" + string(match[2]) + "ms")
	return pause, true
}
