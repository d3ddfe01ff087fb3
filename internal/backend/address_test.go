package backend

import "testing"

func TestNoAddressIsGivenTwice(t *testing.T) {
	given := map[string]bool{}
	for range 1000 {
		address, err := FreeAddress()
		if err != nil || given[address] {
			t.Fatalf("after %d: %s, %v", len(given), address, err)
		}
		given[address] = true
	}
}
