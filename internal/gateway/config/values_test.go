package config

import (
	"strings"
	"testing"
)

func TestAmbiguousValuesSayWhatToWrite(t *testing.T) {
	for more, want := range map[string]string{
		"tiers: {P0: {availability: 0.999}}": "f:6:28: 0.999 is ambiguous; write the percentage 99.9% or 0.999%",
		"tiers: {P1: {within: 1}}":           "f:6:22: 1 is ambiguous; write the percentage 100% or 1%",
		"limits: {max_body: 10M}":            "f:6:20: 10M is ambiguous; write 10MB (decimal) or 10MiB (binary)",
		"  max_body: 1G":                     "f:6:13: 1G is ambiguous; write 1GB",
		"rate_limits: {a: {rate: 5m}}":       "f:6:25: 5m is ambiguous; write 5/m",
	} {
		if _, err := Parse("f", []byte(least+more)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", more, err, want)
		}
	}
}

func TestValuesWithOneReadingNeedNoUnit(t *testing.T) {
	c, err := Parse("f", []byte(least+`  shadow: {upstream: api, percent: 0.5}
tracing: {endpoint: "http://a", percent: 1}
tiers: {P0: {availability: 99.9, within: 95 %}}
limits: {max_body: 10m, max_connections: 10k}`))
	if err != nil {
		t.Fatal(err)
	}
	got := [...]float64{
		c.Routes[0].Shadow.Share, c.Tracing.Share, c.Objectives[0].Availability, c.Objectives[0].Within,
		float64(c.Limits.MaxBody), float64(c.Limits.MaxConnections),
	}
	if want := [...]float64{0.005, 0.01, 0.999, 0.95, 10 << 20, 10_000}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
