package importer

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
)

// This file decides where an import's requests go.

var (
	// site finds a URL's scheme, user and host.
	site = regexp.MustCompile(`^(?i)(https?://)(?:([^/?#]*)@)?([^/?#]*)`)
	// variableOrigin finds a variable that stands for a URL's start.
	variableOrigin = regexp.MustCompile("^(" + markOpen + `env\.\w+` + markClose + "(://[^/?]+|:[^/?]+)?)[/?]")
	// variableAfterHost finds a variable that follows a whole host with no slash between them, and so may be the path.
	variableAfterHost = regexp.MustCompile(
		`^((?i:https?)://[^/?#` + markOpen + `]*(:\d+|\.\w+|localhost)|` + markOpen + `env\.\w+` + markClose + ")" +
			markOpen)
)

var withBraces = strings.NewReplacer(markOpen, "{{", markClose, "}}")

// shown is the call's method and URL, for a message.
func (c *call) shown() string { return c.method + " " + withBraces.Replace(redact.Target(c.url)) }

// originOf is empty for a URL that is all one value.
func originOf(address string) string {
	if m := variableOrigin.FindStringSubmatch(address); m != nil {
		return m[1]
	}
	return site.FindString(address)
}

// hostOf is in lower case, with its port if that is not the usual one.
func hostOf(address string) string {
	m := site.FindStringSubmatch(address)
	if m == nil {
		return ""
	}
	return withoutUsualPort(strings.ToLower(m[1]), m[3])
}

func withoutUsualPort(scheme, host string) string {
	if !hasMark(host) {
		host = strings.ToLower(host)
	}
	if scheme == "https://" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

// keeps reports whether the user named the host of a URL.
func (o Options) keeps(address string) bool {
	host := hostOf(address)
	return host != "" && slices.ContainsFunc(o.Hosts, func(listed string) bool {
		return host == hostOf(withScheme(listed)) || strings.EqualFold(listed, (&url.URL{Host: host}).Hostname())
	})
}

// aim returns the scenario's base. With --to, it moves there every request whose host the user did not name.
func (d *draft) aim(options Options) (base string, err error) {
	for _, c := range d.allCalls() {
		if variableAfterHost.MatchString(c.url) {
			return "", fmt.Errorf("in %s, it is not clear where the host ends; write the / before the variable",
				c.shown())
		}
	}
	base = d.commonestOrigin(options)
	if to := options.To; to != nil {
		target := to.Scheme + "://" + to.Host
		if err := d.moveTo(target, strings.TrimRight(to.EscapedPath(), "/"), base, options); err != nil {
			return "", err
		}
		base = target + strings.TrimRight(to.EscapedPath(), "/")
	}

	others := map[string]bool{}
	for _, c := range d.allCalls() {
		if origin := originOf(c.url); origin != "" && origin != originOf(base+"/") {
			others[origin] = true
		}
		c.http2 = c.http2 || c.prefersHTTP2 && strings.HasPrefix(c.url, "https://")
	}
	d.hosts = slices.DeleteFunc(d.hosts, func(origin string) bool {
		return origin == originOf(base+"/") || others[origin]
	})
	if all := slices.Concat(slices.Sorted(maps.Keys(others)), d.hosts); len(all) > 0 {
		d.note("These get load too, whatever the base or --to is: " + withoutMarks(strings.Join(all, ", ")) + ".")
	}
	return base, nil
}

// commonestOrigin is the first of a journey. It is not one that --host names, unless all are.
func (d *draft) commonestOrigin(options Options) (commonest string) {
	uses := map[string]int{}
	for _, c := range d.allCalls() {
		origin := originOf(c.url)
		if origin == "" || commonest != "" && options.keeps(origin) {
			continue
		}
		uses[origin]++
		isCommoner := !d.journey && uses[origin] > uses[commonest]
		if commonest == "" || options.keeps(commonest) || isCommoner {
			commonest = origin
		}
	}
	return commonest
}

func (d *draft) moveTo(target, prefix, ownOrigin string, options Options) error {
	moved := map[string]bool{}
	for _, c := range d.allCalls() {
		origin := originOf(c.url)
		if origin == "" {
			return fmt.Errorf("--to can't tell the host in %s; write the URL out, or give its variables with --environment",
				c.shown())
		}
		if strings.HasPrefix(origin, markOpen) {
			d.note("--to takes the place of " + withBraces.Replace(origin) +
				". If that has a path, such as /api, give --to the path too.")
		}
		if origin == ownOrigin || !options.keeps(origin) {
			moved[cmp.Or(hostOf(origin), origin)] = true
			c.url = target + prefix + c.url[len(origin):]
		}
	}
	for _, c := range d.allCalls() {
		for i, h := range c.headers {
			origin := site.FindString(h.value)
			if origin == "" || !moved[hostOf(origin)] {
				continue
			}
			if named("Origin")(h) {
				c.headers[i].value = target
			} else if named("Referer")(h) {
				c.headers[i].value = target + prefix + h.value[len(origin):]
			}
		}
	}
	d.hosts = slices.DeleteFunc(d.hosts, func(origin string) bool { return !options.keeps(origin) })
	if d.proxy != "" {
		d.proxy = ""
		d.note("The command's proxy is left out, since --to says where the load goes. To use one, pass --proxy to brunt run.")
	}
	if len(moved) > 1 {
		d.note("The requests of several hosts now all go to --to. To keep a host's own, name it with --host.")
	}
	return nil
}
