package gossip

import (
	"encoding/binary"
	"errors"

	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// maxMessage is above that of ledger.MaxFollow of the largest entries.
const maxMessage = 1 << 20

// message is ledger.Format in a byte, first and synced in eight each, and then each entry after its length in two.
// One with no entries only asks for the peer's tip.
type message struct {
	first, synced uint64
	entries       [][]byte
}

func (m message) encode() []byte {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{ledger.Format}, m.first), m.synced)
	for _, entry := range m.entries {
		b = append(binary.BigEndian.AppendUint16(b, uint16(len(entry))), entry...)
	}
	return b
}

func decode(b []byte) (m message, err error) {
	if len(b) < 17 || b[0] != ledger.Format {
		return m, errors.New("the gossip is not in this version's format")
	}
	m.first, m.synced = binary.BigEndian.Uint64(b[1:]), binary.BigEndian.Uint64(b[9:])
	for b = b[17:]; len(b) > 0; {
		if len(b) < 2 || len(b)-2 < int(binary.BigEndian.Uint16(b)) || len(m.entries) == ledger.MaxFollow {
			return m, errors.New("the gossip is cut short, or has too many entries")
		}
		end := 2 + int(binary.BigEndian.Uint16(b))
		m.entries, b = append(m.entries, b[2:end]), b[end:]
	}
	return m, nil
}
