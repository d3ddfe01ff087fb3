package stats

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// threeDigits prints x to three significant digits, or whole if it is larger.
func threeDigits(x float64) string {
	decimals := 0
	if x > 0 && x < 100 {
		decimals = min(2-int(math.Floor(math.Log10(x))), 6)
	}
	s := strconv.FormatFloat(x, 'f', decimals, 64)
	if decimals > 0 {
		s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	return s
}

// FormatDuration prints d to three digits: "412 µs", "1.8 s".
func FormatDuration(d time.Duration) string {
	switch x := float64(d); {
	case x < 999.5e3:
		return threeDigits(math.Round(x/100)/10) + " µs"
	case x < 999.5e6:
		return threeDigits(x/1e6) + " ms"
	default:
		return threeDigits(x/1e9) + " s"
	}
}

// FormatNumber prints a count or rate: "0.5", "3,150".
func FormatNumber(x float64) string {
	s := threeDigits(x)
	if x >= 100 {
		for i := len(s) - 3; i > 0; i -= 3 {
			s = s[:i] + "," + s[i:]
		}
	}
	return s
}

// FormatCount is FormatNumber for a whole number.
func FormatCount(n uint64) string { return FormatNumber(float64(n)) }

// WithNoun puts a regular noun after a formatted amount: "1 row", "2.5 rows".
func WithNoun(amount, noun string) string {
	if amount == "1" {
		return "1 " + noun
	}
	return amount + " " + noun + "s"
}

// FormatShare prints a fraction as a percentage: "82%", "0.25%". Only none is
// "0%" and only all is "100%".
func FormatShare(x float64) string {
	switch percent := x * 100; {
	case percent > 0 && percent < 0.01:
		return "<0.01%"
	case percent < 10:
		return threeDigits(math.Round(percent*100)/100) + "%"
	case percent > 99 && percent < 100:
		return threeDigits(math.Floor(percent*10)/10) + "%"
	default:
		return threeDigits(math.Round(percent)) + "%"
	}
}

// FormatBytes prints a size in decimal units: "13 B", "1.5 MB".
func FormatBytes(x float64) string {
	for _, unit := range []string{" B", " kB", " MB", " GB"} {
		if x < 999.5 {
			return threeDigits(x) + unit
		}
		x /= 1000
	}
	return threeDigits(x) + " TB"
}
