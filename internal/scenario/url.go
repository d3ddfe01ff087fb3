package scenario

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// ParseURL reads a target. Its errors never repeat the URL, which may hold a secret.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		if _, err := os.Stat(text); err == nil {
			return nil, fmt.Errorf("%s is a file; this version of brunt takes a URL, and does not read scenario files", text)
		}
		return nil, errors.New("the target must be a URL that starts with http:// or https://, such as http://127.0.0.1:8080/")
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("the target is not a valid URL; check its host and port, and write a % that is not an escape as %25")
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("this version of brunt sends http and https, not %s", u.Scheme)
	}
	if u.Hostname() == "" {
		return nil, errors.New("the target URL has no host")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, errors.New("the target's port must be from 1 to 65535")
	}
	return u, nil
}

// requestTarget is the path and query as they were typed, with only the bytes
// that a request line cannot carry escaped.
func requestTarget(u *url.URL) string {
	target := u.RawPath
	if target == "" {
		target = u.EscapedPath()
	}
	if target == "" {
		target = "/"
	}
	if u.RawQuery != "" || u.ForceQuery {
		target += "?" + u.RawQuery
	}
	var escaped strings.Builder
	for _, c := range []byte(target) {
		if c <= ' ' || c >= 0x7f {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
