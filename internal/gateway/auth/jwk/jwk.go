// Package jwk reads the public keys that verify tokens, from a JWK Set (RFC 7517) or from PEM. It does no I/O.
package jwk

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/MicahParks/jwkset"
)

// Key verifies signatures.
type Key struct {
	ID        string // empty if it has none
	Algorithm string // the only one that it may be used with, or empty for any
	Material  any    // a public key of package rsa, ecdsa or ed25519, or the bytes of a shared secret
}

// Suits reports whether the key may have signed a token with this algorithm and key id. An id is only a hint, so it is
// compared only if both have one.
func (k Key) Suits(algorithm, id string) bool {
	idAgrees := k.ID == "" || id == "" || k.ID == id
	return idAgrees && (k.Algorithm == "" || k.Algorithm == algorithm)
}

// ID is the text of a decoded "kid", which some issuers write as a number. It is empty for none.
func ID(kid any) string {
	if kid == nil {
		return ""
	}
	return fmt.Sprint(kid)
}

// Algorithms lists the signature algorithms that use a public key.
var Algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// ParseFile reads a JWK Set, or public keys and certificates in PEM. It returns at least one key, or an error.
func ParseFile(text string) ([]Key, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return ParseSet([]byte(text))
	}
	var keys []Key
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if key, err := x509.ParsePKIXPublicKey(block.Bytes); err == nil {
			keys = append(keys, Key{Material: key})
		} else if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
			keys = append(keys, Key{Material: key})
		} else if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			keys = append(keys, Key{Material: certificate.PublicKey})
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("that file has no public key or certificate in PEM form, and is no JWK Set")
	}
	return keys, nil
}

// ParseSet returns the keys of a JWK Set that can verify a signature, and ignores the rest, as section 5 of the RFC
// says. Several may have the same id. It returns at least one key, or an error that quotes nothing from the set.
func ParseSet(text []byte) ([]Key, error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if json.Unmarshal(text, &set) != nil || len(set.Keys) == 0 {
		return nil, errors.New("this is not a JWK Set with a key in it")
	}
	var keys []Key
	var lastProblem error
	for _, member := range set.Keys {
		key, err := parseKey(member)
		if err != nil {
			lastProblem = err
			continue
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("no key in the JWK Set can verify a signature; the last %w", lastProblem)
	}
	return keys, nil
}

// parameters is the members of a JWK that verifying needs. The rest, such as certificates and their thumbprints, are
// not read, so a mistake in them does no harm.
type parameters struct {
	Type       string   `json:"kty"`
	ID         any      `json:"kid"`
	Use        string   `json:"use"`
	Operations []string `json:"key_ops"`
	Algorithm  string   `json:"alg"`
	Curve      string   `json:"crv"`
	X          string   `json:"x"`
	Y          string   `json:"y"`
	Modulus    string   `json:"n"`
	Exponent   string   `json:"e"`
}

// isForSignatures also takes a key that may only "sign", since its public half is for verifying.
func (p parameters) isForSignatures() bool {
	useAllows := p.Use == "" || p.Use == "sig"
	operationsAllow := len(p.Operations) == 0 ||
		slices.Contains(p.Operations, "verify") || slices.Contains(p.Operations, "sign")
	algorithmAllows := p.Algorithm == "" || slices.Contains(Algorithms, p.Algorithm)
	return useAllows && operationsAllow && algorithmAllows && p.Curve != "X25519"
}

// toBase64URL accepts the standard alphabet, in which some issuers write their keys.
var toBase64URL = strings.NewReplacer("+", "-", "/", "_").Replace

func parseKey(text []byte) (Key, error) {
	const minRSABits = 1024 // Package rsa refuses less.
	var p parameters
	if json.Unmarshal(text, &p) != nil {
		return Key{}, errors.New("is malformed")
	}
	if p.Algorithm == "Ed25519" { // a newer name for EdDSA on that curve
		p.Algorithm = "EdDSA"
	}
	if !p.isForSignatures() {
		return Key{}, errors.New("has a use, key_ops, alg or crv that is for something else")
	}
	public := jwkset.JWKMarshal{
		KTY: jwkset.KTY(p.Type),
		CRV: jwkset.CRV(p.Curve),
		X:   toBase64URL(p.X),
		Y:   toBase64URL(p.Y),
		N:   toBase64URL(p.Modulus),
		E:   toBase64URL(p.Exponent),
	}
	// Decoding checks a key's size and curve. Validation would only add that it is spelled in the shortest way.
	unvalidated := jwkset.JWKValidateOptions{SkipAll: true}
	decoded, err := jwkset.NewJWKFromMarshal(public, jwkset.JWKMarshalOptions{}, unvalidated)
	if err != nil {
		return Key{}, errors.New("is not a valid RSA, EC or Ed25519 public key")
	}
	if key, isRSA := decoded.Key().(*rsa.PublicKey); isRSA && key.N.BitLen() < minRSABits {
		return Key{}, fmt.Errorf("has fewer than %d bits", minRSABits)
	}
	return Key{ID: ID(p.ID), Algorithm: p.Algorithm, Material: decoded.Key()}, nil
}
