package redisguard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

const (
	counters   = 128
	longestKey = 512
)

// hotKeys counts each second's keys by the method of Misra and Gries: no count is
// too high, and none is too low by more than a share of 1 ÷ counters of all.
type hotKeys struct {
	hot   int
	epoch time.Time

	mu              sync.Mutex // guards the rest
	second          time.Duration
	counts, last    map[string]int
	total, lastSent int
}

func newHotKeys(hot int) *hotKeys {
	return &hotKeys{hot: cmp.Or(hot, 100), epoch: time.Now(), counts: map[string]int{}, last: map[string]int{}}
}

// turn needs h.mu.
func (h *hotKeys) turn() {
	now := time.Since(h.epoch) / time.Second
	for range min(now-h.second, 2) {
		clear(h.last)
		h.counts, h.last = h.last, h.counts
		h.lastSent = h.total
		h.total = 0
	}
	h.second = now
}

// count reports whether the key is hot.
func (h *hotKeys) count(key string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turn()
	h.total++
	if len(key) > longestKey {
		return false
	}
	if h.counts[key] > 0 || len(h.counts) < counters {
		h.counts[key]++
	} else {
		for other, n := range h.counts {
			h.counts[other] = n - 1
			if n == 1 {
				delete(h.counts, other)
			}
		}
	}
	return max(h.counts[key], h.last[key]) >= h.hot
}

func (h *hotKeys) hottest() (keys []probe.HotKey) {
	h.mu.Lock()
	h.turn()
	for key, n := range h.last {
		if n >= h.hot {
			keys = append(keys, probe.HotKey{Key: key, PerSecond: float64(n), Share: float64(n) / float64(h.lastSent)})
		}
	}
	h.mu.Unlock()
	slices.SortFunc(keys, func(a, b probe.HotKey) int {
		return cmp.Or(cmp.Compare(b.PerSecond, a.PerSecond), cmp.Compare(a.Key, b.Key))
	})
	keys = keys[:min(len(keys), 10)]
	for i := range keys {
		keys[i].Key = shown(keys[i].Key)
	}
	return keys
}

var (
	// afterSecretName matches the rest of a key such as session:abc.
	afterSecretName = regexp.MustCompile(
		`(?is)((?:pass|secret|token|auth|sess|jwt|otp|api.?key|credential)[a-z]*[^a-z]).+`)
	// keyPart matches what lies between a key's separators. A slash is not one, since base64 has slashes.
	keyPart = regexp.MustCompile(`[^:{}]+`)
	// plainWord matches a short number, or a word in lower, upper or camel case that may end in two digits.
	plainWord = regexp.MustCompile(`^(?:\d{1,9}|(?:[A-Z]{1,8}|[a-z]{0,14}(?:[A-Z][a-z]{3,13})*)\d{0,2}|…)$`)
)

// shown is a key with whatever may be a secret left out.
func shown(key string) string {
	return keyPart.ReplaceAllStringFunc(afterSecretName.ReplaceAllString(key, "$1…"), func(part string) string {
		segments := strings.Split(part, "/")
		if i := slices.IndexFunc(segments, mayBeSecret); i >= 0 {
			segments = append(segments[:i], "…")
		}
		return strings.Join(segments, "/")
	})
}

// mayBeSecret reports whether text has anything but plain words and numbers.
func mayBeSecret(text string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("_-. ", r) }
	return slices.ContainsFunc(strings.FieldsFunc(text, isSeparator), func(word string) bool {
		return !plainWord.MatchString(word)
	})
}
