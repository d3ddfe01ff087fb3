package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/scenario"
)

// certificates is those to trust, and those to show. Either may be nil.
type certificates struct {
	authorities    *x509.CertPool
	authoritiesPEM []byte
	own            []tls.Certificate
}

// certificateFlags name PEM files, any of which may be left out.
type certificateFlags struct {
	prefix        string // the prefix of the flags' names
	ca, cert, key string
}

// register adds --PREFIXcacert, --PREFIXcert and --PREFIXkey. The first is also --PREFIXca.
func (f *certificateFlags) register(flags *pflag.FlagSet, prefix, forWhom string) {
	f.prefix = "--" + prefix
	flags.StringVar(&f.ca, prefix+"cacert", "",
		"a PEM `file` of certificate authorities to trust"+forWhom+"; also --"+prefix+"ca")
	flags.StringVar(&f.ca, prefix+"ca", "", "")
	flags.MarkHidden(prefix + "ca")
	flags.StringVar(&f.cert, prefix+"cert", "", "a PEM `file` with a client certificate"+forWhom)
	flags.StringVar(&f.key, prefix+"key", "", "a PEM `file` with the key of --"+prefix+"cert (default: the same file)")
}

func (f *certificateFlags) given() bool { return f.ca+f.cert+f.key != "" }

func (f *certificateFlags) read() (c certificates, err error) {
	if f.ca != "" {
		c.authoritiesPEM, err = scenario.ReadText(f.ca)
		if err != nil {
			return c, fmt.Errorf("%scacert: %w", f.prefix, err)
		}
		c.authorities = x509.NewCertPool()
		if !c.authorities.AppendCertsFromPEM(c.authoritiesPEM) {
			return c, fmt.Errorf("%scacert: %s has no certificate in PEM form", f.prefix, f.ca)
		}
	}
	if f.cert == "" && f.key != "" {
		return c, fmt.Errorf("%skey needs %[1]scert", f.prefix)
	} else if f.cert == "" {
		return c, nil
	}
	cert, err := scenario.ReadText(f.cert)
	key := cert
	if err == nil && f.key != "" {
		key, err = scenario.ReadText(f.key)
	}
	c.own = make([]tls.Certificate, 1)
	if err == nil {
		c.own[0], err = tls.X509KeyPair(cert, key)
	}
	if err != nil {
		return c, fmt.Errorf("%scert %s: %w", f.prefix, f.cert, err)
	}
	return c, nil
}
