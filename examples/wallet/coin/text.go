package coin

import (
	"encoding/hex"
	"fmt"
)

func (a Address) String() string { return hex.EncodeToString(a[:]) }
func (h Hash) String() string    { return hex.EncodeToString(h[:]) }

// MarshalText gives hexadecimal.
func (a Address) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, a[:]), nil }

// MarshalText gives hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// MarshalText gives hexadecimal.
func (k PublicKey) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// MarshalText gives hexadecimal.
func (s Signature) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText fails with an Invalid.
func (a *Address) UnmarshalText(text []byte) error { return unhex(a[:], text, "an address") }

// UnmarshalText fails with an Invalid.
func (h *Hash) UnmarshalText(text []byte) error { return unhex(h[:], text, "an id") }

// UnmarshalText fails with an Invalid.
func (k *PublicKey) UnmarshalText(text []byte) error { return unhex(k[:], text, "a public key") }

// UnmarshalText fails with an Invalid.
func (s *Signature) UnmarshalText(text []byte) error { return unhex(s[:], text, "a signature") }

// ParseAddress fails with an Invalid.
func ParseAddress(text string) (a Address, err error) {
	err = a.UnmarshalText([]byte(text))
	return a, err
}

func unhex(into, text []byte, what string) error {
	if len(text) == 2*len(into) {
		if _, err := hex.Decode(into, text); err == nil {
			return nil
		}
	}
	return Invalid(fmt.Sprintf("%s is %d hexadecimal digits", what, 2*len(into)))
}
