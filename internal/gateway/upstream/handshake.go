package upstream

import (
	"bytes"
	"encoding/asn1"
	"encoding/base64"
	"strings"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// HasConnectionCredentials reports whether a request has credentials that authenticate its connection.
// Proxy-Authorization needs no look, because it is never forwarded.
func HasConnectionCredentials(request message.Header) bool {
	for credentials := range request.Items("Authorization") {
		if isConnectionScheme(credentials) {
			return true
		}
	}
	return false
}

// isConnectionScheme goes by prefixes, as a lax server might. "Nego" stands for Negotiate and Nego2.
func isConnectionScheme(value string) bool {
	return message.HasPrefix(value, "NTLM") || message.HasPrefix(value, "Nego") || message.HasPrefix(value, "Kerberos")
}

// ContinuesHandshake reports whether a response has a challenge that must be answered on the same connection.
//
// A 401 can also carry the last token of a handshake, if the server knows the user and refuses the page. That
// connection is signed in, so it must not be given to whoever sends the next token.
func ContinuesHandshake(response *message.Head) bool {
	if response.Status != 401 {
		return false
	}
	for challenge := range response.Header.Items("WWW-Authenticate") {
		t := tokenOf(challenge)
		if isConnectionScheme(challenge) && t != "" && !t.endsHandshake() {
			return true
		}
	}
	return false
}

// token is the base64 text that follows the scheme in credentials or in a challenge.
type token string

func tokenOf(value string) token {
	_, text, _ := strings.Cut(value, " ")
	return token(strings.TrimSpace(text))
}

// decoded stops at the first character that is not base64.
func (t token) decoded() []byte {
	data, _ := base64.StdEncoding.DecodeString(string(t))
	return data
}

// hasGSSHeader reports whether t has the framing of RFC 2743, section 3.1, whose first byte base64 writes as Y. From a
// client, that is the first token of an exchange, such as a Kerberos ticket, which is good on any connection. From a
// server, it is Kerberos's only response.
func (t token) hasGSSHeader() bool { return strings.HasPrefix(string(t), "Y") }

// isNTLMNegotiate reports whether t is NTLM's first message, alone or inside SPNEGO. That proves nothing, and is the
// same for all users of one program.
func (t token) isNTLMNegotiate() bool {
	return bytes.Contains(t.decoded(), []byte("NTLMSSP\x00\x01\x00\x00\x00"))
}

// beginsHandshake takes a client's token. NTLM's first message can also be a later one of SPNEGO, which then wraps it.
func (t token) beginsHandshake() bool {
	return t.hasGSSHeader() || bytes.HasPrefix(t.decoded(), []byte("NTLM")) && t.isNTLMNegotiate()
}

// endsHandshake takes a server's token. SPNEGO's is a NegTokenResp (RFC 4178, section 4.2.2).
func (t token) endsHandshake() bool {
	const acceptCompleted = 0
	var response struct {
		State asn1.Enumerated `asn1:"explicit,tag:0"`
	}
	_, err := asn1.UnmarshalWithParams(t.decoded(), &response, "explicit,tag:1")
	return t.hasGSSHeader() || err == nil && response.State == acceptCompleted
}
