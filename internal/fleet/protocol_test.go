package fleet

import (
	"testing"

	"github.com/brunt-dev/brunt/internal/load"
)

// A bulletin has no names in it, so a worker with one more count or cause of error can't be understood.
func TestTheProtocolChangesWithTheBulletin(t *testing.T) {
	const pinnedProtocol, pinnedLength = 3, 109
	length := len(new(load.StatsDelta).Append(nil))
	if protocol != pinnedProtocol || length != pinnedLength {
		t.Errorf("protocol %d has an empty bulletin of %d bytes: change the two together", protocol, length)
	}
}
