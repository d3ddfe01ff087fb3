package config

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/MicahParks/keyfunc/v3"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/units"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

var (
	secretAlgorithms = []string{"HS256", "HS384", "HS512"}
	publicAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

func (r *reader) jwt(e yamlfile.Entry) JWT {
	m := r.Mapping(e.Value, "jwks", "keys", "secret", "algorithms", "issuer", "audience", "leeway", "claims")
	r.filled(m, "issuer", "audience", "algorithms")
	v := m.Values
	j := JWT{Name: r.name(e), JWKS: value(r, v["jwks"], "", parseWebURL), Secret: r.secret(v["secret"]), Issuer: r.text(v["issuer"]), Leeway: r.durationOrNone(v["leeway"], 0)}
	for _, n := range r.List(v["keys"]) {
		text := r.file(n)
		_, _, err := PublicKeys(text)
		r.Check(n, err)
		j.Keys = append(j.Keys, text)
	}
	if min(len(j.JWKS), 1)+min(len(j.Keys), 1)+min(len(j.Secret), 1) != 1 {
		r.Fail(e.Key, "give one of jwks, keys and secret")
	}
	// A public key must never be taken for a shared secret.
	possible := publicAlgorithms
	if j.Secret != "" {
		possible = secretAlgorithms
	}
	for _, n := range r.List(v["algorithms"]) {
		if i := slices.IndexFunc(possible, func(known string) bool { return message.Equal(known, r.text(n)) }); i >= 0 {
			j.Algorithms = append(j.Algorithms, possible[i])
		} else {
			r.Fail(n, "with this kind of key, the algorithms are %s", strings.Join(possible, ", "))
		}
	}
	if j.Algorithms == nil {
		j.Algorithms = possible
	}
	for _, n := range r.List(v["audience"]) {
		j.Audience = append(j.Audience, r.text(n))
	}
	for _, claim := range r.Entries(v["claims"]) {
		j.Claims = append(j.Claims, ClaimHeader{claim.Key.Value, r.headerName(claim.Value)})
	}
	return j
}

// PublicKeys reads one of a JWT's Keys: public keys and certificates in PEM, or else a JWK Set.
func PublicKeys(text string) (keys []crypto.PublicKey, set keyfunc.Keyfunc, err error) {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		set, err = keyfunc.NewJWKSetJSON([]byte(text))
		return nil, set, err
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if key, err := x509.ParsePKIXPublicKey(block.Bytes); err == nil {
			keys = append(keys, key)
		} else if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
			keys = append(keys, key)
		} else if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			keys = append(keys, certificate.PublicKey)
		}
	}
	if len(keys) == 0 {
		err = errors.New("that file has no public key or certificate in PEM form, and is no JWK Set")
	}
	return keys, nil, err
}

func (r *reader) rateLimit(e yamlfile.Entry) RateLimit {
	const mostBurst, longestRefill = 1_000_000_000, 366 * 24 * time.Hour
	m := r.Mapping(e.Value, "rate", "burst", "by", "shared")
	v := m.Values
	steady := value(r, r.need(m, "rate"), units.Rate{Count: 1, Period: time.Second}, parseRate)
	l := RateLimit{
		Name:     r.name(e),
		By:       value(r, v["by"], Key{Source: Address}, parseKey),
		Interval: time.Duration(float64(steady.Period) / steady.Count),
		Burst:    value(r, v["burst"], int(math.Ceil(min(steady.Count, mostBurst))), countFrom(1, mostBurst)),
		Shared:   r.Flag(v["shared"], r.Redis.URL != ""),
	}
	for _, j := range r.JWT {
		for _, c := range j.Claims {
			if l.By.Source == Header && message.Equal(l.By.Name, c.Header) {
				r.Fail(v["by"], "that header is made from a claim, so write claim:%s", c.Claim)
			}
		}
	}
	if l.Shared && r.Redis.URL == "" {
		r.Fail(v["shared"], "this needs the key redis at the top of the file")
	} else if l.Burst > int(longestRefill/l.Interval) {
		r.Fail(v["burst"], "at this rate, such a burst would take more than a year to earn")
	}
	return l
}
