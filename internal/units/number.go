// Package units reads the counts, rates, shares and sizes that people write in flags and files. Both programs use it,
// so that no spelling has two meanings. A value that could be read in two ways is an error, which gives both readings.
//
// Spaces may stand around a number and before its unit. No value is negative or infinite. An error quotes its text only
// if that is a number, so a secret that was put in the wrong place is not shown.
package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// ErrAmbiguous is wrapped by the error for a value that could be read in two ways.
var ErrAmbiguous = errors.New("is ambiguous")

func ambiguous(text, reading, otherReading string) error {
	return fmt.Errorf("%s %w; write %s or %s", strings.TrimSpace(text), ErrAmbiguous, reading, otherReading)
}

// Advise returns err if it is about an ambiguous value, since that error says what to write. For any other error, and
// for none, it returns the caller's advice, which can name the range of values that the caller takes.
func Advise(err error, format string, arguments ...any) error {
	if errors.Is(err, ErrAmbiguous) {
		return err
	}
	return fmt.Errorf(format, arguments...)
}

var quantityForm = regexp.MustCompile(`^\s*\+?(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d{1,2}))? *([A-Za-z%]*)\s*$`)

// maxLength keeps a number, times its exponent and its unit, within a float64.
const maxLength = 100

// quantity is a decimal number and the unit after it, which may be empty.
type quantity struct {
	digits   string
	exponent int
	unit     string
}

func parseQuantity(text string) (q quantity, ok bool) {
	match := quantityForm.FindStringSubmatch(text)
	if match == nil || len(text) > maxLength {
		return quantity{}, false
	}
	exponent, _ := strconv.Atoi(match[2]) // zero if there is none
	return quantity{digits: match[1], exponent: exponent, unit: match[3]}, true
}

// scaled is the number times a power of ten. It rounds only once, so 99.9% is exactly the float64 0.999.
func (q quantity) scaled(power int) float64 {
	value, _ := strconv.ParseFloat(q.digits+"e"+strconv.Itoa(q.exponent+power), 64)
	return value
}

// text is scaled, written without an exponent.
func (q quantity) text(power int) string {
	return strconv.FormatFloat(q.scaled(power), 'f', -1, 64)
}

var multipliers = map[string]int{"": 0, "k": 3, "K": 3, "M": 6, "G": 9}

// ParseNumber reads a decimal number, which may end in one of wrk's multipliers: k or K, M and G.
func ParseNumber(text string) (float64, error) {
	q, ok := parseQuantity(text)
	if ok && q.unit == "m" { // It could be millions, thousandths or minutes.
		return 0, ambiguous(text, q.text(0)+"M for millions", "the number in full")
	}
	power, known := multipliers[q.unit]
	if !ok || !known {
		return 0, errors.New("write a number such as 500, 0.5 or 10k")
	}
	return q.scaled(power), nil
}

// groupedForm matches a whole number in which the point may separate thousands.
var groupedForm = regexp.MustCompile(`^\s*([1-9]\d{0,2})\.000\s*$`)

// ParseCount reads a whole number from minCount to maxCount, written as for ParseNumber.
func ParseCount[T int | int64 | uint64](text string, minCount, maxCount T) (T, error) {
	if match := groupedForm.FindStringSubmatch(text); match != nil {
		return 0, ambiguous(text, match[1], match[1]+"000")
	}
	count, err := ParseNumber(text)
	inRange := count >= float64(minCount) && count <= float64(maxCount)
	if err != nil || !inRange || count != math.Trunc(count) {
		return 0, Advise(err, "write a whole number from %d to %d", minCount, maxCount)
	}
	return T(count), nil
}
