package observe

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

func TestAProfileIsCountedBeforeItIsParsed(t *testing.T) {
	sample := func(frames int) []byte {
		return protowire.AppendBytes([]byte{2<<3 | 2}, protowire.AppendBytes([]byte{1<<3 | 2}, bytes.Repeat([]byte{1}, frames)))
	}
	for want, data := range map[string][]byte{"500000 samples": bytes.Repeat(sample(1), maxSamples+1), "4 million frames": sample(maxFrames + 1)} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readProfile(data)
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) || took > uint64(len(data)) {
			t.Errorf("%s: %v, in %d bytes", want, err, took)
		}
	}
	if err := checkCounts(bytes.Repeat(sample(maxFrames/maxSamples), maxSamples)); err != nil {
		t.Error("at both limits:", err)
	}
}

func TestALimitIsInItsLargestUnit(t *testing.T) {
	for limit, want := range map[int64]string{64 << 20: "of 64 MiB", 64 << 10: "of 64 KiB"} {
		if err := tooLarge(limit); !strings.HasSuffix(err.Error(), want) {
			t.Error(err)
		}
	}
}

func TestACPUProfileWithNoDurationGetsAWarning(t *testing.T) {
	var data bytes.Buffer
	(&profile.Profile{SampleType: []*profile.ValueType{{Type: "cpu", Unit: "nanoseconds"}}}).Write(&data)
	r := &Recording{files: map[string][]byte{cpuFile: data.Bytes()}}
	if _, warnings := r.Observation(t.Context()); len(warnings) != 1 || !strings.HasSuffix(warnings[0], "how long it ran") {
		t.Error(warnings)
	}
}
