package collect

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALongTimelineLosesEveryOtherReading(t *testing.T) {
	for _, c := range []struct{ seconds, readings, apart int }{
		{maxReadings - 1, maxReadings - 1, 1},
		{maxReadings, maxReadings / 2, 2},
		{maxReadings + 100, maxReadings/2 + 50, 2},
		{2 * maxReadings, maxReadings / 2, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			stop := Subject{}.Monitor(t.Context(), time.Millisecond)
			time.Sleep(time.Duration(c.seconds) * time.Second)
			readings := stop()
			if len(readings) != c.readings {
				t.Fatalf("%d readings in %d s", len(readings), c.seconds)
			}
			for i, r := range readings {
				if r.End != float64((i+1)*c.apart) {
					t.Fatalf("of %d s, reading %d ends at %v", c.seconds, i, r.End)
				}
			}
		})
	}
}
