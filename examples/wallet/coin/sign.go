package coin

import (
	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	"github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"
)

// Key is a private key. It is safe for concurrent use.
type Key struct {
	Public  PublicKey
	private *secp256k1.PrivateKey
}

// NewKey makes one at random.
func NewKey() (Key, error) {
	private, err := secp256k1.GeneratePrivateKey()
	if err != nil {
		return Key{}, err
	}
	return Key{PublicKey(private.PubKey().SerializeCompressed()), private}, nil
}

// KeySize is the length of Bytes.
const KeySize = len(PublicKey{}) + secp256k1.PrivKeyBytesLen

// Bytes is the public key and then the private one.
func (k Key) Bytes() []byte { return append(k.Public[:], k.private.Serialize()...) }

// KeyFrom undoes Bytes.
func KeyFrom(b [KeySize]byte) Key {
	return Key{PublicKey(b[:]), secp256k1.PrivKeyFromBytes(b[len(PublicKey{}):])}
}

// Sign is deterministic, by RFC 6979.
func (k Key) Sign(id Hash) (signature Signature) {
	signed := ecdsa.Sign(k.private, id[:])
	r, s := signed.R(), signed.S()
	r.PutBytesUnchecked(signature[:32])
	s.PutBytesUnchecked(signature[32:])
	return signature
}

// Verify takes only the lower of the two values of S that fit, so that nobody else can make a second signature of the
// first.
func Verify(from PublicKey, id Hash, signature Signature) bool {
	var r, s secp256k1.ModNScalar
	if r.SetByteSlice(signature[:32]) || s.SetByteSlice(signature[32:]) || s.IsOverHalfOrder() {
		return false
	}
	public, err := secp256k1.ParsePubKey(from[:])
	return err == nil && ecdsa.NewSignature(&r, &s).Verify(id[:], public)
}
