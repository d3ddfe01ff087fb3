package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestParseSLO(t *testing.T) {
	for text, want := range map[string]string{
		"p99<100ms,errors<1%":          "p99<100ms,errors<1%",
		" P99 < 100 MS ; Errors<.5%, ": "p99<100ms,errors<0.5%",
		"p999<=1.5s,p99.99<2s":         "p99.9<=1.5s,p99.99<2s",
		"avg<500us,max<1m,errors=0":    "mean<500µs,max<1m0s,errors<=0%",
	} {
		if got, err := ParseSLO(text); err != nil || got.String() != want {
			t.Errorf("ParseSLO(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"":            "no condition",
		"p99":         "in quotes",
		"p99<100":     "with its unit",
		"p99>1s":      "use < or <=",
		"errors<0.01": "percentage",
		"errors<200%": "percentage",
		"errors<0%":   "errors=0",
		"p0<1s":       "not a metric",
		"p509<1s":     "not a metric",
		"rps<5":       "not a metric",
	} {
		if _, err := ParseSLO(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSLO(%q) = %v; want an error with %q", text, err, want)
		}
	}
}

func TestBoundariesOfConditions(t *testing.T) {
	h := new(Histogram)
	h.RecordN(time.Millisecond, 100)
	for _, c := range []struct {
		parse  func(string) (SLO, error)
		text   string
		errors uint64
		met    bool
	}{
		{ParseSLO, "errors<7%", 7, false},
		{ParseSLO, "errors<=7%", 7, true},
		{ParseAbortConditions, "errors>20%", 20, true},
		{ParseAbortConditions, "errors>20%", 21, false},
		{ParseAbortConditions, "errors>=20%", 20, false},
		{ParseAbortConditions, "errors>0", 1, false},
	} {
		slo, err := c.parse(c.text)
		if met := len(slo.Missed(Outcomes{Latency: h, Errors: c.errors})) == 0; err != nil || met != c.met {
			t.Errorf("%s with %d errors in 100: met %v, err %v", c.text, c.errors, met, err)
		}
	}
}

func TestDoomedOnlyWhenNoEndingCouldPass(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	doomed := 0
	for range 2000 {
		slo, err := ParseSLO(fmt.Sprintf("p%d<50ms,mean<%dms,errors<%d%%", 50+r.IntN(50), 5+r.IntN(30), 1+r.IntN(20)))
		if err != nil {
			t.Fatal(err)
		}
		planned, sofar := 100+r.Uint64N(200), 1+r.Uint64N(99)
		o := Outcomes{Latency: new(Histogram), Errors: r.Uint64N(sofar) / 4}
		for range sofar {
			o.Latency.Record(time.Duration(r.ExpFloat64() * 30e6))
		}
		if slo.Doomed(o, planned) {
			doomed++
			o.Latency.RecordN(0, planned-sofar)
			if len(slo.Missed(o)) == 0 {
				t.Fatalf("%s was called doomed, and a perfect ending met it", slo)
			}
		}
	}
	if doomed < 200 {
		t.Errorf("only %d of 2000 were doomed", doomed)
	}
}

func FuzzParseSLO(f *testing.F) {
	f.Add("p99.9<=100ms,errors<0.25%,mean<1s")
	f.Fuzz(func(t *testing.T, text string) {
		if slo, err := ParseSLO(text); err == nil {
			if again, err := ParseSLO(slo.String()); err != nil || again.String() != slo.String() {
				t.Fatalf("%q prints as %q, which reads as %q, %v", text, slo, again, err)
			}
		}
	})
}

func TestErlangC(t *testing.T) {
	// Fifty connections, 95% busy, held 8.2 ms each: the mean wait is about 2 ms.
	if wait := ErlangC(50, 47.5) * 8.2 / (50 - 47.5); math.Abs(wait-2) > 0.1 {
		t.Errorf("mean wait %.2f ms", wait)
	}
	if n := ServersFor(10, 0.1); n != 16 {
		t.Errorf("ServersFor(10, 0.1) = %d, want 16", n)
	}
}

func TestGrowing(t *testing.T) {
	series := func(f func(i float64) float64) (s []float64) {
		for i := range 40 {
			s = append(s, f(float64(i)))
		}
		return s
	}
	if !Growing(series(func(i float64) float64 { return 10 + 2*i }), 1) {
		t.Error("a steady rise is growth")
	}
	if Growing(series(func(i float64) float64 { return 10 + i/2 }), 1) {
		t.Error("a rise below the slope is not")
	}
	if Growing(series(func(i float64) float64 { return 10 + 100*max(0, i-35) }), 1) {
		t.Error("nor is a short stall at the end")
	}
}

func TestFormats(t *testing.T) {
	got := strings.Join([]string{
		FormatDuration(999_800), FormatDuration(1812 * time.Millisecond), FormatDuration(41_260), FormatNumber(1234567), FormatNumber(0.5),
		FormatNumber(99.97), FormatShare(0.9999), FormatShare(0.00001), FormatShare(0.824), FormatShare(0), FormatBytes(65536),
	}, "|")
	if want := "1 ms|1.81 s|41.3 µs|1,234,567|0.5|100|99.9%|<0.01%|82%|0%|65.5 kB"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTimeoutsAreBeyondABoundThatIsLongerThanTheTimeout(t *testing.T) {
	h := new(Histogram)
	h.RecordN(time.Millisecond, 90)
	h.RecordN(500*time.Millisecond, 10)
	slo, _ := ParseSLO("p50<1s,p90<1s,p99<1s")
	o := Outcomes{Latency: h, Errors: 10, TimedOut: 10}
	if got := slo.Missed(o).Describe(o); got != "p99 is beyond the timeout" {
		t.Errorf("missed: %q", got)
	}
}

func TestMedianInterval(t *testing.T) {
	// The sign test's tables: the 6th and 15th of 20, the 8th and 18th of 25.
	for n, want := range map[int][2]float64{3: {1, 3}, 20: {6, 15}, 25: {8, 18}} {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(n - i)
		}
		if low, high := MedianInterval(values, 0.95); [2]float64{low, high} != want {
			t.Errorf("of %d: %g to %g, want %g", n, low, high, want)
		}
	}
}
