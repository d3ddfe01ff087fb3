package units

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

var parsers = map[string]func(string) (float64, error){
	"number":    ParseNumber,
	"percent":   ParsePercent,
	"share":     ParseShare,
	"size":      ParseSize,
	"memory":    ParseContainerMemory,
	"bandwidth": ParseBandwidth,
	"count": func(text string) (float64, error) {
		count, err := ParseCount(text, 1, 1_000_000_000)
		return float64(count), err
	},
	"rate": func(text string) (float64, error) {
		rate, err := ParseRate(text)
		if err != nil {
			return 0, err
		}
		return rate.PerSecond(), nil
	},
}

func TestValues(t *testing.T) {
	for kind, values := range map[string]map[string]float64{
		"number":  {"0": 0, ".5": 0.5, "2k": 2000, "2K": 2000, "1.1M": 1.1e6, "3G": 3e9, "1e3": 1000, " +7 ": 7},
		"count":   {"64": 64, "10k": 10_000, "1.001k": 1001, "2.0": 2},
		"rate":    {"2k": 2000, "30/m": 0.5, "600 / MIN": 10, "7200/h": 2, "86400/d": 1, "1M/s": 1e6},
		"percent": {"0": 0, "99.9%": 0.999, "0.999%": 0.00999, "250 %": 2.5},
		"share":   {"0": 0, "0.3": 0.3, "30%": 0.3, "1%": 0.01, "100%": 1},
		"size": {
			"512": 512, "512B": 512, "64KiB": 64 << 10, "64Ki": 64 << 10, "64k": 64 << 10, "64kB": 64e3, "64KB": 64e3,
			"10m": 10 << 20, "10mb": 10e6, "1.5 GB": 1.5e9, "1TiB": 1 << 40,
		},
		"memory":    {"512M": 512e6, "2G": 2e9, "512Mi": 512 << 20, "512m": 512 << 20},
		"bandwidth": {"500kB": 500e3, "1MiB/s": 1 << 20, "10Mbit": 1.25e6, "10 mbps": 1.25e6, "8kBit/s": 1000, "800bit": 100},
	} {
		for text, want := range values {
			if got, err := parsers[kind](text); got != want || err != nil {
				t.Errorf("the %s %q is %v, %v; want %v", kind, text, got, err, want)
			}
		}
	}
}

func TestAnAmbiguousValueGetsBothReadings(t *testing.T) {
	for _, c := range []struct{ kind, text, advice string }{
		{"percent", "0.999", "the percentage 99.9% or 0.999%"},
		{"share", "1", "the percentage 100% or 1%"},
		{"size", "10M", "10MB (decimal) or 10MiB (binary)"},
		{"size", "1.5 G", "1.5GB (decimal) or 1.5GiB (binary)"},
		{"bandwidth", "10Mb/s", "10Mbit for bits or 10MB for bytes"},
		{"bandwidth", "10M", "10Mbit for bits or 10MB for bytes"},
		{"rate", "5m", "5/m for a minute or 5M for millions a second"},
		{"count", "5m", "5M for millions or the number in full"},
		{"count", "10.000", "10 or 10000"},
	} {
		_, err := parsers[c.kind](c.text)
		if want := c.text + " is ambiguous; write " + c.advice; !errors.Is(err, ErrAmbiguous) || err.Error() != want {
			t.Errorf("the %s %q: got %v, want %s", c.kind, c.text, err, want)
		}
	}
}

func TestMalformedValuesAreRefusedWithoutBeingQuoted(t *testing.T) {
	malformed := []string{"", "-1", "NaN", "Inf", "0x10", "1,000", "1 000", "1_000", "1e999", "1..2", "hunter2", "2hunter"}
	for kind, parse := range parsers {
		for _, text := range malformed {
			if got, err := parse(text); err == nil || strings.Contains(err.Error(), "hunter") {
				t.Errorf("the %s %q is %v, %v", kind, text, got, err)
			}
		}
	}
	for kind, text := range map[string]string{"share": "101%", "percent": "25", "count": "1.5", "rate": "3/week"} {
		if got, err := parsers[kind](text); err == nil {
			t.Errorf("the %s %q is %v", kind, text, got)
		}
	}
}

func TestUnitsScaleAnyNumber(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		n := float64(1 + random.IntN(100_000))
		for _, c := range []struct {
			kind, unit string
			want       float64
		}{
			{"count", "k", n * 1000}, {"rate", "/m", n / 60}, {"percent", "%", n / 100},
			{"size", "MB", n * 1e6}, {"size", "MiB", n * (1 << 20)}, {"bandwidth", "kbit", n * 125},
		} {
			text := fmt.Sprint(n) + strings.Repeat(" ", random.IntN(2)) + c.unit
			if got, err := parsers[c.kind](text); got != c.want {
				t.Fatalf("the %s %q is %v, %v", c.kind, text, got, err)
			}
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"1.5k/m", "99.9%", "512Mi", "10Mbit/s", "9e99T", "10.000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for kind, parse := range parsers {
			value, err := parse(text)
			isFinite := value >= 0 && !math.IsInf(value, 0)
			if !isFinite || err != nil && value != 0 || kind == "share" && value > 1 {
				t.Fatalf("the %s %q is %v, %v", kind, text, value, err)
			}
		}
		size, err := ParseSize(text)
		if memory, _ := ParseContainerMemory(text); err == nil && memory != size {
			t.Fatalf("%q is %v as a size and %v as memory", text, size, memory)
		}
	})
}
