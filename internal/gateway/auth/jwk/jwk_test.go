package jwk

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var encode = base64.RawURLEncoding.EncodeToString

// okp is an Ed25519 key whose x is a seed's, with more members.
func okp(seed byte, more string) string {
	public := ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize)).Public().(ed25519.PublicKey)
	return fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","x":%q%s}`, encode(public), more)
}

func setOf(keys ...string) []byte { return []byte(`{"keys":[` + strings.Join(keys, ",") + `]}`) }

var usable = []string{
	okp(1, ``),
	okp(2, `,"use":"sig","alg":"EdDSA","key_ops":["verify"]`),
	okp(3, `,"key_ops":["verify","novel"],"alg":"Ed25519"`),
	okp(4, `,"kid":7,"x5t":"3F2A9C00D1","x5t#S256":12,"x5c":["not a certificate"],"x5u":"ftp://a"`),
	okp(5, `,"kid":"twice"`),
	okp(6, `,"kid":"twice","d":"a private part"`),
}

var unusable = []string{
	okp(7, `,"use":"enc"`),
	okp(8, `,"key_ops":["encrypt","wrapKey"]`),
	okp(9, `,"alg":"ECDH-ES"`),
	okp(10, `,"key_ops":"verify"`),
	strings.Replace(okp(11, ``), "Ed25519", "X25519", 1),
	`{"kty":"oct","k":"c2VjcmV0"}`,
	`{"kty":"AKP","pub":"AA"}`,
	`{"kty":"EC","crv":"secp256k1","x":"AQ","y":"AQ"}`,
	`{"kty":"EC","crv":"P-256","x":"AQ","y":"AQ"}`,
	`{"kty":"OKP","crv":"Ed25519","x":"AQ"}`,
	`{"kty":"RSA","n":"AQAB","e":"AQAB"}`,
	`{"kty":"RSA","n":"!","e":"AQAB"}`,
	`{}`, `null`, `5`, `"key"`, `[]`,
}

func TestUsableKeysAreKeptInAnyCompany(t *testing.T) {
	random := mathrand.New(mathrand.NewPCG(1, 1))
	all := slices.Concat(usable, unusable)
	for range 300 {
		var members []string
		want := 0
		for range 1 + random.IntN(6) {
			i := random.IntN(len(all))
			members = append(members, all[i])
			if i < len(usable) {
				want++
			}
		}
		keys, err := ParseSet(setOf(members...))
		if len(keys) != want || (err == nil) != (want > 0) {
			t.Fatalf("%s: got %d keys and %v, want %d", members, len(keys), err, want)
		}
	}
}

func TestRSAAndECKeysInLooseSpellings(t *testing.T) {
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	point, _ := ecKey.PublicKey.Bytes()
	padded := base64.StdEncoding.EncodeToString(append([]byte{0}, rsaKey.N.Bytes()...))
	for text, want := range map[string]interface{ Equal(crypto.PublicKey) bool }{
		fmt.Sprintf(`{"kty":"RSA","n":%q,"e":"AQAB"}`, encode(rsaKey.N.Bytes())):                         &rsaKey.PublicKey,
		fmt.Sprintf(`{"kty":"RSA","n":%q,"e":"AAEAAQ=="}`, padded):                                       &rsaKey.PublicKey,
		fmt.Sprintf(`{"kty":"EC","crv":"P-256","x":%q,"y":%q}`, encode(point[1:33]), encode(point[33:])): &ecKey.PublicKey,
	} {
		if keys, err := ParseSet(setOf(text)); err != nil || !want.Equal(keys[0].Material) {
			t.Errorf("%s: got %v, %v", text, keys, err)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	for _, key := range slices.Concat(usable, unusable) {
		f.Add(string(setOf(key)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		keys, err := ParseFile(text)
		if (err == nil) != (len(keys) > 0) {
			t.Fatalf("got %d keys and %v", len(keys), err)
		}
		for _, key := range keys {
			if _, isSecret := key.Material.([]byte); isSecret {
				t.Fatal("a published key was taken for a shared secret")
			}
		}
	})
}
