package hub

import (
	"math"
	"testing"
)

func TestMaxConnsLeavesDescriptorsForTheRestOfTheService(t *testing.T) {
	for descriptors, want := range map[uint64]int{0: 1 << 20, 1024: 896, 20_000: 19_488, math.MaxUint64: 1 << 20} {
		if got := defaultMaxConns(descriptors); got != want {
			t.Errorf("with %d descriptors it is %d, want %d", descriptors, got, want)
		}
	}
	if got := (options{}).withDefaults().MaxConns; got != defaultMaxConns(descriptorLimit()) {
		t.Errorf("the default is %d with %d descriptors", got, descriptorLimit())
	}
}
