package coin

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
)

func FuzzDecode(f *testing.F) {
	random := rand.NewChaCha8([32]byte{1})
	for i := range 200 {
		b := make([]byte, size(i%5, i%3)+i%7/6)
		random.Read(b)
		b[headSize-2], b[headSize-1] = byte(i%5), byte(i%3)
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		tx, err := Decode(b)
		if fits := len(b) >= headSize && len(b) == 115+17*int(b[49])+28*int(b[50]); fits != (err == nil) {
			t.Fatalf("%d bytes gave %v", len(b), err)
		} else if fits && (!bytes.Equal(Append(nil, tx), b) || !bytes.Equal(Reflect(nil, tx), b)) {
			t.Errorf("%x came back changed", b)
		}
	})
}

func TestCheck(t *testing.T) {
	to, one := Address{1}, []Coin{{1, 0, 10}}
	if err := (&Tx{Inputs: one, Outputs: []Output{{to, 4}, {to, 6}}}).Check(); err != nil {
		t.Error(err)
	}
	for name, tx := range map[string]Tx{
		"no inputs":    {Outputs: []Output{{to, 10}}},
		"no outputs":   {Inputs: one},
		"makes value":  {Inputs: one, Outputs: []Output{{to, 11}}},
		"loses value":  {Inputs: one, Outputs: []Output{{to, 9}}},
		"negative":     {Inputs: one, Outputs: []Output{{to, 20}, {to, -10}}},
		"zero":         {Inputs: one, Outputs: []Output{{to, 10}, {to, 0}}},
		"wraps round":  {Inputs: one, Outputs: []Output{{to, math.MaxInt64}, {to, math.MaxInt64}, {to, 12}}},
		"a coin twice": {Inputs: []Coin{one[0], one[0]}, Outputs: []Output{{to, 20}}},
		"to nobody":    {Inputs: one, Outputs: []Output{{Amount: 10}}},
	} {
		if tx.Check() == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestOnlyTheSignersOwnSignatureVerifies(t *testing.T) {
	key, _ := NewKey()
	other, _ := NewKey()
	id := Hash{1}
	good := KeyFrom([KeySize]byte(key.Bytes())).Sign(id)
	var s secp256k1.ModNScalar
	mirrored := good
	s.SetByteSlice(good[32:])
	s.Negate().PutBytesUnchecked(mirrored[32:])
	if !Verify(key.Public, id, good) {
		t.Error("a good one was refused")
	}
	if Verify(other.Public, id, good) || Verify(key.Public, Hash{2}, good) || Verify(key.Public, id, mirrored) ||
		Verify(key.Public, id, Signature{}) || Verify(PublicKey{}, id, good) {
		t.Error("a bad one was accepted")
	}
}
