package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/brunt-dev/brunt/internal/scenario"
)

// certificates is those to trust, and those to show. Either may be nil.
type certificates struct {
	authorities    *x509.CertPool
	authoritiesPEM []byte
	own            []tls.Certificate
}

// readCertificates reads the files of three flags, any of which may be empty.
func readCertificates(flags [3]string, caFile, certFile, keyFile string) (c certificates, err error) {
	if caFile != "" {
		if c.authoritiesPEM, err = scenario.ReadText(caFile); err != nil {
			return c, fmt.Errorf("%s: %w", flags[0], err)
		}
		if c.authorities = x509.NewCertPool(); !c.authorities.AppendCertsFromPEM(c.authoritiesPEM) {
			return c, fmt.Errorf("%s: %s has no certificate in PEM form", flags[0], caFile)
		}
	}
	if certFile == "" && keyFile != "" {
		return c, fmt.Errorf("%s needs %s", flags[2], flags[1])
	} else if certFile == "" {
		return c, nil
	}
	cert, err := scenario.ReadText(certFile)
	key := cert
	if err == nil && keyFile != "" {
		key, err = scenario.ReadText(keyFile)
	}
	if c.own = make([]tls.Certificate, 1); err == nil {
		c.own[0], err = tls.X509KeyPair(cert, key)
	}
	if err != nil {
		return c, fmt.Errorf("%s %s: %w", flags[1], certFile, err)
	}
	return c, nil
}
