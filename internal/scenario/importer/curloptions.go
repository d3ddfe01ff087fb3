package importer

import (
	"fmt"
	"slices"
	"strings"
)

// Each of curl's options is honoured, or is known not to change the request, or is refused. An unknown one is refused.
var (
	curlLetters = map[byte]string{
		'X': "request", 'H': "header", 'd': "data", 'F': "form", 'u': "user", 'b': "cookie", 'A': "user-agent",
		'e': "referer", 'T': "upload-file", 'G': "get", 'I': "head", 'k': "insecure", 'L': "location", 'o': "output",
		'm': "max-time", 'w': "write-out", 'x': "proxy", 'U': "proxy-user", 'c': "cookie-jar", 'D': "dump-header",
		'E': "cert", 'r': "range", 'g': "globoff", ':': "next", 's': "silent", 'S': "show-error", 'v': "verbose",
		'i': "include", 'f': "fail", 'N': "buffer", 'O': "remote-name", 'J': "remote-header-name", 'R': "remote-time",
		'#': "progress-bar", '4': "ipv4", '6': "ipv6", 'q': "disable", 'Z': "parallel", 'y': "speed-time",
		'Y': "speed-limit", '1': "tlsv1", 'K': "config", '0': "http1.0", 'n': "netrc", 'z': "time-cond",
		'C': "continue-at", 'j': "junk-session-cookies", 'p': "proxytunnel",
	}
	honouredValues = strings.Fields(`request header data data-raw data-binary data-ascii data-urlencode json form
		form-string user cookie cookie-jar user-agent referer upload-file url url-query oauth2-bearer range proxy
		proxy-user resolve unix-socket connect-to noproxy`)
	honouredSwitches = strings.Fields(`get head location globoff path-as-is compressed http2 http2-prior-knowledge
		http1.1 next`)
	// These are flags of brunt run, and no part of a scenario.
	runValues   = strings.Fields("cert key cacert")
	runSwitches = strings.Fields("insecure")

	ignoredValues = strings.Fields(`output output-dir write-out dump-header stderr trace trace-ascii trace-config libcurl
		max-time connect-timeout expect100-timeout keepalive-time happy-eyeballs-timeout-ms retry retry-delay
		retry-max-time max-redirs max-filesize limit-rate rate speed-time speed-limit parallel-max create-file-mode
		etag-save ciphers tls13-ciphers curves tls-max capath cert-type key-type crlfile pinnedpubkey interface local-port
		proto proto-redir`)
	ignoredSwitches = strings.Fields(`silent show-error verbose include show-headers fail fail-early fail-with-body buffer
		progress-bar progress-meter styled-output trace-time trace-ids remote-name remote-name-all remote-header-name
		remote-time create-dirs clobber remove-on-error xattr ipv4 ipv6 disable parallel parallel-immediate basic raw
		retry-all-errors retry-connrefused keepalive tcp-nodelay tcp-fastopen sessionid alpn npn tlsv1 tlsv1.0 tlsv1.1
		tlsv1.2 tlsv1.3 ssl-no-revoke ssl-revoke-best-effort cert-status ca-native false-start junk-session-cookies
		proxytunnel proxy-basic ignore-content-length`)
)

func takesValue(name string) bool {
	return slices.Contains(honouredValues, name) || slices.Contains(runValues, name) ||
		slices.Contains(ignoredValues, name)
}

func isSwitch(name string) bool {
	isIgnored := slices.Contains(ignoredSwitches, strings.TrimPrefix(name, "no-"))
	return isIgnored || slices.Contains(slices.Concat(honouredSwitches, runSwitches), strings.TrimPrefix(name, "no-"))
}

// curlOptions gives each option its long name. A URL's is "url".
func curlOptions(words []string) (options []pair, err error) {
	// add takes what follows the option in its word, if anything does.
	add := func(name, typed, attached string) error {
		switch {
		case isSwitch(name):
			options = append(options, pair{name, ""})
		case !takesValue(name):
			return fmt.Errorf("curl's %s can't be imported, since a scenario would not send what curl does with it",
				typed)
		case attached != "":
			options = append(options, pair{name, attached})
		case len(words) == 0:
			return fmt.Errorf("curl's --%s needs a value", name)
		default:
			options = append(options, pair{name, words[0]})
			words = words[1:]
		}
		return nil
	}
	for len(words) > 0 && err == nil {
		word := words[0]
		words = words[1:]
		switch {
		case word == "--":
			for _, address := range words {
				options = append(options, pair{"url", address})
			}
			return options, nil
		case strings.HasPrefix(word, "--"):
			name, attached, _ := strings.Cut(word[2:], "=")
			err = add(name, "--"+name, attached)
		case strings.HasPrefix(word, "-"):
			for i := 1; i < len(word) && err == nil; i++ {
				name := curlLetters[word[i]]
				err = add(name, "-"+string(rune(word[i])), word[i+1:])
				if takesValue(name) {
					break
				}
			}
		default:
			options = append(options, pair{"url", word})
		}
	}
	return options, err
}
