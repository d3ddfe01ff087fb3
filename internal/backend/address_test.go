package backend

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Were they drawn at random, about twelve of two such lots would be alike.
func TestNoAddressIsGivenTwice(t *testing.T) {
	const each, childMark = 500, "BRUNT_TEST_ADDRESSES"
	var given []string
	for range each {
		address, err := FreeAddress()
		if err != nil {
			t.Fatal(err)
		}
		given = append(given, address)
	}
	if os.Getenv(childMark) != "" {
		fmt.Println(strings.Join(given, " "))
		return
	}
	t.Setenv(childMark, "1")
	printed, err := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$").Output()
	theirs, _, _ := strings.Cut(string(printed), "\n")
	distinct := map[string]bool{}
	for _, address := range append(given, strings.Fields(theirs)...) {
		distinct[address] = true
	}
	if err != nil || len(distinct) != 2*each {
		t.Errorf("two processes had %d addresses between them, not %d: %v", len(distinct), 2*each, err)
	}
}
