package experiment

import (
	"fmt"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/store"
)

func TestRecovery(t *testing.T) {
	const ms = time.Millisecond
	// A letter is half a second.
	kinds := map[rune]load.TickStats{
		'.': {OK: 10, Waited: 50 * ms}, 'x': {OK: 5, NotOK: 5, Waited: 25 * ms},
		'e': {OK: 9, NotOK: 1, Waited: 45 * ms}, 'd': {OK: 10, Degraded: 9, Waited: 50 * ms},
		's': {OK: 10, Waited: 5000 * ms},
	}
	for story, want := range map[string]string{
		"....................": "0",
		"xxx.................": "1.5",
		"xxsssd..............": "3",
		"xx..x...............": "2.5",
		"xx..........s.......": "1",
		"..s.................": "0",
		"xx.................e": "1",
		"xx..........e.......": "1",
		"xx..........ssssss..": "9",
		"............xx......": "7",
		"xx................xx": "down",
		"xx........xxxxxx....": "8",
		"xx..........xxxxxxxx": "down",
		"xxxxxxxxxxxxxxxxxxxx": "down",
		"xxxxdddddddddddddddd": "degraded",
		"xxxxssssssssssssssss": "slow",
		"...":                  "unknown",
	} {
		all, got := moments{}, "unknown"
		for i, letter := range story {
			for tick := range 5 {
				all[100+5*i+tick] = kinds[letter]
			}
		}
		if r := all.recovery(100, 100+5*len(story), load.TickStats{OK: 1000, Waited: 5000 * ms},
			100); r != nil && r.Seconds != nil {
			got = fmt.Sprint(*r.Seconds)
		} else if r != nil {
			got = string(r.Still)
		}
		if got != want {
			t.Errorf("%s: %s, want %s", story, got, want)
		}
	}
}

func TestErrorsThatWereThereBeforeAreNoDegradation(t *testing.T) {
	if degraded, _ := degradation(load.TickStats{OK: 91, NotOK: 9}, load.TickStats{OK: 950, NotOK: 50}); degraded != "" {
		t.Error(degraded)
	}
}

func TestBisectingSurvivesOneHiccup(t *testing.T) {
	for limit := -1; limit < 40; limit++ {
		for hiccup := range 8 {
			tries := 0
			held, failed, whole := bisect(40, func(i int) (store.Verdict, bool) {
				tries++
				if i > limit || tries == hiccup {
					return store.Fail, true
				}
				return store.Pass, true
			})
			if held != limit || failed != limit+1 || !whole || tries > 14 {
				t.Fatalf("limit %d, with a hiccup at try %d: %d and %d after %d", limit, hiccup, held, failed, tries)
			}
		}
	}
}
