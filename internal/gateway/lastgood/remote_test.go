package lastgood

import "testing"

func TestChangesPastTheBacklogAreDroppedWithoutWaiting(t *testing.T) {
	stalled := &remote{changes: make(chan change, backlog)}
	for i := range backlog + 1 {
		stalled.send(change{keys: make([]key, i)})
	}
	close(stalled.changes)
	kept := 0
	for c := range stalled.changes {
		if len(c.keys) != kept {
			t.Fatalf("change %d is in place %d", len(c.keys), kept)
		}
		kept++
	}
	if kept != 256 {
		t.Errorf("%d were kept", kept)
	}
}
