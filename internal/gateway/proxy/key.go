package proxy

import (
	"net/netip"
	"strings"

	"github.com/brunt-dev/brunt/internal/gateway/config"
	"github.com/brunt-dev/brunt/internal/gateway/router"
	"github.com/brunt-dev/brunt/internal/wire/message"
)

// key is the client's address for a request that lacks what k names.
func (x *exchange) key(k config.Key) (key string, alone bool) {
	alone = true
	switch k.Source {
	case config.Address:
		return x.network(), true
	case config.Path:
		key = router.Loosest(x.request.Path())
	case config.Header:
		key, alone = only(x.request.Header, k.Name)
		if message.Equal(k.Name, "Authorization") {
			key = key[strings.LastIndexAny(key, " \t")+1:] // what comes before can be written in many ways
		}
	case config.Cookie:
		key, alone = cookie(x.request.Header, k.Name)
	case config.Claim:
		if x.caller != nil {
			key = x.caller.Claim(k.Name)
		}
	}
	if key == "" {
		key = "\n" + x.network() // as no value can be
	}
	return key, alone
}

// network is the client's address, or for IPv6 its /64, all of which one client may hold.
func (x *exchange) network() string {
	if x.from.Is6() {
		return netip.PrefixFrom(x.from, 64).Masked().String()
	}
	return x.fromText
}

func cookie(h message.Header, name string) (value string, alone bool) {
	count := 0
	for line := range h.Values("Cookie") {
		for pair := range strings.SplitSeq(line, ";") {
			if own, rest, _ := strings.Cut(strings.TrimSpace(pair), "="); own == name {
				value, count = strings.Trim(rest, `"`), count+1
			}
		}
	}
	return value, count <= 1
}

// only is false if the header is given twice, when we and the upstream might read different ones.
func only(h message.Header, name string) (value string, alone bool) {
	count := 0
	for value = range h.Values(name) {
		count++
	}
	return value, count <= 1
}
