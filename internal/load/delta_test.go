package load

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"
)

func someDelta(random *rand.Rand) *StatsDelta {
	b := &StatsDelta{tick: random.IntN(100) - 50, at: time.Duration(random.Int64()), outstanding: random.Int64N(1000)}
	for range random.IntN(50) {
		t := []*Tally{&b.warmup, &b.measured}[random.IntN(2)]
		c := Completion{
			Written: 1, Done: time.Duration(1 + random.Int64N(1e10)), Status: 200 + random.IntN(400),
			Cause: Cause(random.IntN(3)), Detail: "why", Degraded: random.IntN(2) == 0,
		}
		t.record(&c, random.IntN(4))
		t.Phase(random.IntN(3)).record(c.Done, 1, true, false)
		t.addTickStats(random.IntN(20)-5, TickStats{OK: 1, Waited: c.Done})
	}
	return b
}

func checkDelta(t *testing.T, data []byte) {
	var b, again StatsDelta
	if b.Decode(data) != nil {
		return
	}
	if err := again.Decode(b.Append(nil)); err != nil || !bytes.Equal(again.Append(nil), b.Append(nil)) {
		t.Fatalf("%x does not stay the same: %v", data, err)
	}
	m := NewMerger(Plan{Rate: 1, Duration: time.Second}, make([]WorkerResult, 1))
	m.Add(0, &b)
	m.EndTick()
	m.Finish()
}

func TestStatisticsSurviveTheirEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var got StatsDelta
	for range 300 {
		sent := someDelta(random)
		data := sent.Append(nil)
		if err := got.Decode(data); err != nil || got.tick != sent.tick ||
			got.measured.counters != sent.measured.counters || !bytes.Equal(got.Append(nil), data) {
			t.Fatalf("%v: %+v", err, got.measured.Counts)
		}
		if got.Decode(data[:random.IntN(len(data))]) == nil {
			t.Fatal("a piece passed for the whole")
		}
		data[random.IntN(len(data))] ^= 1 << random.IntN(8)
		checkDelta(t, data)
	}
}

func FuzzStatsDelta(f *testing.F) {
	f.Add(someDelta(rand.New(rand.NewPCG(1, 1))).Append(nil))
	f.Fuzz(checkDelta)
}
