package fleet

import (
	"testing"

	"github.com/brunt-dev/brunt/internal/load"
)

// An encoded StatsDelta has no field names, so a worker with one more counter or cause of error can't be understood.
func TestTheProtocolChangesWithTheStatistics(t *testing.T) {
	const pinnedProtocol, pinnedLength = 4, 109
	length := len(new(load.StatsDelta).Append(nil))
	if protocol != pinnedProtocol || length != pinnedLength {
		t.Errorf("protocol %d has empty statistics of %d bytes: change the two together", protocol, length)
	}
}
