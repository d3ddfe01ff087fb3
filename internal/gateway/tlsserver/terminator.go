// Package tlsserver is the gateway's side of TLS: certificates that follow their files, and
// the keys of session tickets.
package tlsserver

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/input"
)

const maxFile = 16 << 20

// Terminator is one listener's TLS.
type Terminator struct {
	files   *config.ServerTLS
	keyring *Keyring
	current atomic.Pointer[settings]
	seen    [][]byte // what the files held when last read; Refresh's own
}

type settings struct {
	config *tls.Config
	trust  uint64
}

// NewTerminator reads the files.
func NewTerminator(files *config.ServerTLS, keyring *Keyring) (*Terminator, error) {
	t := &Terminator{files: files, keyring: keyring}
	_, err := t.Refresh()
	return t, err
}

// Current is the config for the next handshake, and a digest of which clients that trusts.
func (t *Terminator) Current() (config *tls.Config, trust uint64) {
	s := t.current.Load()
	return s.config, s.trust
}

// Refresh takes up files that have changed. If they are bad, as when only one of a pair
// has been written yet, it says so once and keeps what it had. Call it from one goroutine.
func (t *Terminator) Refresh() (changed bool, err error) {
	var texts [][]byte
	read := func(path string) {
		text, readErr := input.ReadText(path, maxFile)
		texts = append(texts, text)
		if readErr != nil {
			err = readErr
		}
	}
	for _, pair := range t.files.Pairs {
		read(pair.Cert)
		read(pair.Key)
	}
	if t.files.ClientCA != "" {
		read(t.files.ClientCA)
	}
	if slices.EqualFunc(texts, t.seen, bytes.Equal) {
		return false, nil
	}
	t.seen = texts
	if err == nil {
		err = t.use(texts)
	}
	return err == nil, err
}

func (t *Terminator) use(texts [][]byte) error {
	c := &tls.Config{MinVersion: t.files.MinVersion, NextProtos: []string{"h2", "http/1.1"}}
	for _, files := range t.files.Pairs {
		pair, err := tls.X509KeyPair(texts[0], texts[1])
		if err != nil {
			return fmt.Errorf("%s: %w", files.Cert, err)
		}
		c.Certificates, texts = append(c.Certificates, pair), texts[2:]
	}
	if t.files.ClientCA != "" {
		c.ClientCAs, c.ClientAuth = x509.NewCertPool(), tls.RequireAndVerifyClientCert
		if !c.ClientCAs.AppendCertsFromPEM(texts[0]) {
			return fmt.Errorf("%s has no certificate in PEM form", t.files.ClientCA)
		} else if t.files.ClientOptional {
			c.ClientAuth = tls.VerifyClientCertIfGiven
		}
	}
	// Listeners have the same ticket keys, but a session counts only where the same clients are trusted.
	trust := sha256.Sum256(append(slices.Concat(texts...), byte(c.ClientAuth)))
	c.WrapSession = func(state tls.ConnectionState, session *tls.SessionState) ([]byte, error) {
		session.Extra = [][]byte{trust[:8]}
		return t.keyring.sealer.EncryptTicket(state, session)
	}
	c.UnwrapSession = func(ticket []byte, state tls.ConnectionState) (*tls.SessionState, error) {
		session, err := t.keyring.sealer.DecryptTicket(ticket, state)
		if session == nil || len(session.Extra) != 1 || !bytes.Equal(session.Extra[0], trust[:8]) {
			return nil, err
		}
		return session, nil
	}
	t.current.Store(&settings{c, binary.BigEndian.Uint64(trust[:])})
	return nil
}
