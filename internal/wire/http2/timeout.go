package http2

import (
	"math"
	"strconv"
	"time"
)

var timeoutUnits = map[byte]time.Duration{
	'H': time.Hour, 'M': time.Minute, 'S': time.Second,
	'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
}

// ParseTimeout reads a grpc-timeout header: up to eight digits and a unit. It reports false for anything else.
// A timeout that is too long for a Duration is returned as the longest one.
func ParseTimeout(value string) (time.Duration, bool) {
	const maxDigits = 8
	digits := len(value) - 1
	if digits < 1 || digits > maxDigits {
		return 0, false
	}
	unit, known := timeoutUnits[value[digits]]
	count, err := strconv.ParseUint(value[:digits], 10, 32)
	if !known || err != nil {
		return 0, false
	}
	if time.Duration(count) > math.MaxInt64/unit {
		return math.MaxInt64, true
	}
	return time.Duration(count) * unit, true
}

// FormatTimeout writes a grpc-timeout header, rounded up to a millisecond or, if that needs too many digits, a second.
func FormatTimeout(d time.Duration) string {
	const maxCount = 99_999_999
	if count := (d + time.Millisecond - 1) / time.Millisecond; count <= maxCount {
		return strconv.FormatInt(int64(count), 10) + "m"
	}
	return strconv.FormatInt(int64(min((d+time.Second-1)/time.Second, maxCount)), 10) + "S"
}
