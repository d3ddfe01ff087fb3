package proxy

// addVia names the gateway in Via (RFC 9110, section 7.6.3), unless that would cost the client its compression.
// By default nginx compresses no response to a request that has the header (its gzip_proxied setting).
func (x *exchange) addVia() {
	h := &x.request.Header
	encodings := h.Get("Accept-Encoding")
	wantsCompression := encodings != "" && encodings != "identity"
	if wantsCompression && h.Get("Via") == "" {
		return
	}
	switch x.protocol {
	case "HTTP/1.0":
		h.Add("Via", "1.0 brunt")
	case "HTTP/2":
		h.Add("Via", "2 brunt")
	default:
		h.Add("Via", "1.1 brunt")
	}
}
