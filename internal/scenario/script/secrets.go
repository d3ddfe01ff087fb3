package script

import (
	"net/url"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
)

const (
	// maxRecentSecrets is how many each loop remembers of the setups, and as many of the flows.
	maxRecentSecrets = 16 << 10
	// minSessionSecret keeps a cookie such as "lang=en" from hiding every "en".
	minSessionSecret = 6
)

// secretRing keeps the latest values that it was given.
type secretRing struct {
	values []string
	next   int
}

func (r *secretRing) add(value string) {
	if len(r.values) < maxRecentSecrets {
		r.values = append(r.values, value)
		return
	}
	r.values[r.next] = value
	r.next = (r.next + 1) % maxRecentSecrets
}

// recentSecrets is what one loop's users have learned while they ran. A setup's values last for a whole session, so
// those of the flows must not push them out.
type recentSecrets struct{ ofSetups, ofFlows secretRing }

// noteSecret remembers a cookie's value, or a saved value or a feed's cell that has a secret's name.
func (r *runner) noteSecret(value string, ofSetup bool) {
	recent := &r.script.recentSecrets[r.loopIndex]
	switch {
	case len(value) < minSessionSecret:
	case ofSetup:
		recent.ofSetups.add(value)
	default:
		recent.ofFlows.add(value)
	}
}

// HideSessionSecrets hides in a text the cookies, tokens and passwords that this process's users have lately had. They
// may be too many for a [redact.Secrets], which looks for each one in turn. No load may be under way.
func (s *Script) HideSessionSecrets(text string) string {
	var index secretIndex
	for i := range s.recentSecrets {
		for _, value := range slices.Concat(s.recentSecrets[i].ofSetups.values, s.recentSecrets[i].ofFlows.values) {
			index.add(value)
			index.add(url.QueryEscape(value))
		}
	}
	if index.values == nil {
		return text
	}
	var hidden strings.Builder
	for text != "" {
		if length := index.longestAtStart(text); length > 0 {
			hidden.WriteString(redact.Mark)
			text = text[length:]
		} else {
			hidden.WriteByte(text[0])
			text = text[1:]
		}
	}
	return hidden.String()
}

// secretIndex finds any of many values at a place in a text. Tokens often begin alike, so it goes by their lengths.
type secretIndex struct {
	values map[string]bool
	// lengths maps each prefix to the lengths of the values that begin with it.
	lengths map[string][]int
}

func (x *secretIndex) add(value string) {
	if x.values == nil {
		x.values, x.lengths = map[string]bool{}, map[string][]int{}
	}
	x.values[value] = true
	prefix := value[:minSessionSecret]
	if !slices.Contains(x.lengths[prefix], len(value)) {
		x.lengths[prefix] = append(x.lengths[prefix], len(value))
	}
}

// longestAtStart is the length of the longest value that text begins with, or zero.
func (x *secretIndex) longestAtStart(text string) (longest int) {
	for _, length := range x.lengths[text[:min(len(text), minSessionSecret)]] {
		if length > longest && length <= len(text) && x.values[text[:length]] {
			longest = length
		}
	}
	return longest
}
