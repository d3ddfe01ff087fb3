package load

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const statusLimit = 1000

// StatusSet is the statuses that count as success. A nil one is 200 to 399.
type StatusSet [statusLimit]bool

// Has reports whether status, which is below 1000, is in the set.
func (s *StatusSet) Has(status int) bool {
	if s == nil {
		return 200 <= status && status < 400
	}
	return s[status]
}

var statusForm = regexp.MustCompile(`^(?:([1-9]\d\d)(?:\s*-\s*([1-9]\d\d))?|([1-9])xx)$`)

// ParseStatusSet reads a list such as "200,204,3xx,400-404".
func ParseStatusSet(text string) (*StatusSet, error) {
	set := new(StatusSet)
	for item := range strings.SplitSeq(text, ",") {
		m := statusForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(item)))
		if m == nil {
			return nil, fmt.Errorf("%q is not a status; write 200, 2xx or 200-204, with commas between", item)
		}
		if m[3] != "" {
			m[1], m[2] = m[3]+"00", m[3]+"99"
		} else if m[2] == "" {
			m[2] = m[1]
		}
		from, _ := strconv.Atoi(m[1])
		to, _ := strconv.Atoi(m[2])
		if from > to {
			return nil, fmt.Errorf("the range %q runs backwards", item)
		}
		for status := from; status <= to; status++ {
			set[status] = true
		}
	}
	return set, nil
}
