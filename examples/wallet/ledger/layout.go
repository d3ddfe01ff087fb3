package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
)

// Format is the version of what is stored.
const Format = 1

// A key starts with one of these. Numbers are eight bytes, big-endian. The index's keys go on with
// an address, whose first bytes also pick its shard, so each address has ranges of keys to itself.
const (
	blocks  = 'b' // height → entry
	coins   = 'c' // address, entry, index → amount
	entries = 'e' // entry → kind, digest, body
	history = 'h' // address, ^entry → balance after, change. The newest comes first.
	heights = 'k' // a block's entry → height
	refs    = 'r' // address, ref → entry
	secrets = 's' // name → what was kept
	ids     = 't' // id → entry
	summit  = 'z' // → Format in a byte, Tip
)

// An entry's kinds. A transaction's body is its coin.Encoder's; a block's is its height and Unix milliseconds.
const txKind, blockKind = 'T', 'B'

const entryHead = 1 + len(coin.Hash{})

var number, appendNumber = binary.BigEndian.Uint64, binary.BigEndian.AppendUint64

func numberKey(kind byte, n uint64) []byte { return appendNumber(append(make([]byte, 0, 9), kind), n) }

func addressKey(to []byte, kind byte, a coin.Address) []byte {
	return append(append(to, kind), a[:]...)
}

func coinKey(to []byte, owner coin.Address, c coin.Coin) []byte {
	return append(appendNumber(addressKey(to, coins, owner), c.Entry), c.Index)
}

// chain is the digest of an entry and all before it.
func chain(before coin.Hash, kind byte, body []byte) coin.Hash {
	sum := sha256.Sum256(body)
	var link [2*len(sum) + 1]byte
	copy(link[copy(link[:], before[:]):], sum[:])
	link[len(link)-1] = kind
	return sha256.Sum256(link[:])
}

func appendTip(to []byte, tip Tip) []byte {
	to = append(appendNumber(append(to, Format), tip.Entries), tip.Digest[:]...)
	return appendNumber(appendNumber(appendNumber(to, tip.Height), tip.Sealed), tip.Synced)
}

func readTip(store kv.Store) (tip Tip, err error) {
	value, err := store.Get([]byte{summit})
	if len(value) == 0 {
		return tip, err
	} else if value[0] != Format {
		return tip, fmt.Errorf("the data is in format %d, and this version reads only format %d", value[0], Format)
	} else if binary.Read(bytes.NewReader(value[1:]), binary.BigEndian, &tip) != nil {
		return tip, damaged("its tip is short")
	}
	return tip, nil
}
