package upstream

import (
	"encoding/base64"
	"testing"
)

func TestTokensOfAHandshake(t *testing.T) {
	const negotiate = "NTLMSSP\x00\x01\x00\x00\x00flags"
	for name, c := range map[string]struct {
		data                        string
		begins, provesNothing, ends bool
	}{
		"NTLM's first message":   {data: negotiate, begins: true, provesNothing: true},
		"NTLM's challenge":       {data: "NTLMSSP\x00\x02\x00\x00\x00"},
		"NTLM's last message":    {data: "NTLMSSP\x00\x03\x00\x00\x00"},
		"SPNEGO turning to NTLM": {data: "\xa1\x15\x30\x13\xa2\x11" + negotiate, provesNothing: true},
		"SPNEGO, incomplete":     {data: "\xa1\x07\x30\x05\xa0\x03\x0a\x01\x01"},
		"SPNEGO, complete":       {data: "\xa1\x0c\x30\x0a\xa0\x03\x0a\x01\x00\xa3\x03\x04\x01m", ends: true},
		"Kerberos":               {data: "\x60\x82\x01\x00", begins: true, ends: true},
	} {
		got := tokenOf("Negotiate  " + base64.StdEncoding.EncodeToString([]byte(c.data)))
		if got.beginsHandshake() != c.begins || got.isNTLMNegotiate() != c.provesNothing || got.endsHandshake() != c.ends {
			t.Errorf("%s: begins %t, proves nothing %t, ends %t",
				name, got.beginsHandshake(), got.isNTLMNegotiate(), got.endsHandshake())
		}
	}
}
