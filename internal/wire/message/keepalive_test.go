package message

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func keepAliveOf(value string) time.Duration {
	h := Head{Status: 200}
	h.Take(Field{Name: "keep-alive", Value: value})
	return h.KeepAlive
}

func TestKeepAliveTimeouts(t *testing.T) {
	for value, want := range map[string]time.Duration{
		`max=100, Timeout = "7"`: 7 * time.Second, "timeout=9, timeout=2": 2 * time.Second, "timeout=0": 1,
		"timeout=99999999999999": maxKeepAlive, "timeout=-1": 0, "timeout=": 0, "max=5": 0, "300": 0,
	} {
		if got := keepAliveOf(value); got != want {
			t.Errorf("%q is read as %v, not %v", value, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		seconds := 1 + random.IntN(3600)
		value := fmt.Sprintf("max=%d,timeout=%d", random.Int(), seconds)
		if got := keepAliveOf(value); got != time.Duration(seconds)*time.Second {
			t.Errorf("%q is read as %v", value, got)
		}
	}
}

func FuzzKeepAlive(f *testing.F) {
	f.Add("timeout=5, max=100")
	f.Fuzz(func(t *testing.T, value string) {
		if got := keepAliveOf(value); got < 0 || got > maxKeepAlive {
			t.Errorf("%q is read as %v", value, got)
		}
	})
}
