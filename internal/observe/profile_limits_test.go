package observe

import (
	"bytes"
	"runtime"
	"strings"
	"testing"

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
