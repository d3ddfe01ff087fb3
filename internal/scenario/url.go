package scenario

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ParseURL reads a target. Its errors never repeat the URL, which may hold a secret.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		return nil, errors.New("the target must be a scenario file, or a URL such as http://127.0.0.1:8080/, with its http://")
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("the target is not a valid URL; check its host and port, and write a % that is not an escape as %25")
	}
	if !slices.Contains([]string{"http", "https", "ws", "wss", "grpc", "grpcs"}, u.Scheme) {
		return nil, fmt.Errorf("brunt sends http, https, ws, wss, grpc and grpcs, not %s", u.Scheme)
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
	return string(AppendTarget(nil, target))
}

// AppendTarget escapes only the bytes that a request line cannot carry.
func AppendTarget[Text string | []byte](dst []byte, target Text) []byte {
	for i := range len(target) {
		if c := target[i]; c <= ' ' || c >= 0x7f {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
