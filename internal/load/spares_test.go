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
	s.trim(sparesKeptFor - 1)
	if len(s.users) != 99 {
		t.Errorf("%d are left before their time is up", len(s.users))
	}
	s.trim(sparesKeptFor)
	if !slices.Equal(s.users, busy[:2]) {
		t.Errorf("%d are left, and two were used", len(s.users))
	}
	s.trim(2 * sparesKeptFor)
	if s.take() != nil {
		t.Error("one is left after an interval with no flows")
	}
}
