package mux

import (
	"testing"
	"time"
)

func TestSilence(t *testing.T) {
	type givenUp struct{ began, lastRead time.Duration }
	const now = 100
	for name, c := range map[string]struct {
		requests       []givenUp
		lastRead, want time.Duration
	}{
		"no request was given up":           {nil, 10, 0},
		"one request":                       {[]givenUp{{20, 10}}, 10, 80},
		"several short requests":            {[]givenUp{{20, 10}, {60, 10}, {95, 10}}, 10, 80},
		"the earlier one is given up later": {[]givenUp{{60, 10}, {20, 10}}, 10, 80},
		"something arrived while it waited": {[]givenUp{{20, 30}}, 30, 0},
		"something arrived afterwards":      {[]givenUp{{20, 10}}, 30, 0},
		"something arrived between two":     {[]givenUp{{20, 10}, {95, 30}}, 30, 5},
	} {
		var s silence
		for _, request := range c.requests {
			s.giveUp(request.began, request.lastRead)
		}
		if got := s.length(c.lastRead, now); got != c.want {
			t.Errorf("%s: silent for %d, want %d", name, got, c.want)
		}
	}
}
