package pages

import (
	"strings"
	"testing"
)

func TestALimitIsInItsLargestUnit(t *testing.T) {
	for limit, want := range map[int64]string{64 << 20: "of 64 MiB", 64 << 10: "of 64 KiB"} {
		if err := TooLarge(limit); !strings.HasSuffix(err.Error(), want) {
			t.Error(err)
		}
	}
}
