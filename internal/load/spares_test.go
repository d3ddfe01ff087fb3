package load

import (
	"slices"
	"testing"
)

func TestOnlySparesThatLayUnusedAreLetGo(t *testing.T) {
	var s spares
	for range 100 {
		s.put(new(Call))
	}
	s.trim(0)
	busy := []*Call{s.take(), s.take(), s.take()}
	s.put(busy[0])
	s.put(busy[1])
	if s.trim(sparesKeptFor - 1); len(s.users) != 99 {
		t.Errorf("%d are left before their time is up", len(s.users))
	}
	if s.trim(sparesKeptFor); !slices.Equal(s.users, busy[:2]) {
		t.Errorf("%d are left, and two were used", len(s.users))
	}
	if s.trim(2 * sparesKeptFor); s.take() != nil {
		t.Error("one is left after an interval with no flows")
	}
}
