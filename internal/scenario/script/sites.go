package script

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/cookie"
)

// site is an origin that the scenario names, as requests of one version of HTTP reach it. A link, a form or a redirect
// may lead only to a site.
type site struct {
	origin scenario.Request
	head   scenario.Head
	via    int
	// base is the origin as the server knows it, which has the Host header's name. hostname is that name alone.
	base, hostname string
	// aliases are other hosts that stand for it, such as the one that --to replaces.
	aliases []string
}

func newSite(origin scenario.Request, via int) *site {
	hostname := origin.Host()
	if name, _, err := net.SplitHostPort(hostname); err == nil {
		hostname = name
	}
	return &site{
		origin:   origin,
		head:     origin.Head(),
		via:      via,
		base:     origin.Origin().Scheme + "://" + origin.Host(),
		hostname: strings.ToLower(strings.Trim(hostname, "[]")),
	}
}

// withoutUsualPort is a URL's host in lower case, without a port that goes without saying.
func withoutUsualPort(scheme, host string) string {
	usual := ":80"
	if scheme == "https" {
		usual = ":443"
	}
	return strings.TrimSuffix(strings.ToLower(host), usual)
}

func (s *site) hasHostOf(u *url.URL) bool {
	host, scheme := withoutUsualPort(u.Scheme, u.Host), s.origin.Origin().Scheme
	isOwn := host == withoutUsualPort(scheme, s.origin.Host()) || host == withoutUsualPort(scheme, s.origin.URL.Host)
	return isOwn || slices.Contains(s.aliases, host)
}

var (
	errElsewhere = errors.New("it leads to a host that the scenario does not name, which gets no load; to allow that, list it under hosts")
	errBadLink   = errors.New("it leads to something that is no http or https URL")
)

// siteOf finds where a URL leads. It prefers the given site, and then one of the URL's own scheme. Another scheme will
// do, since a service behind a proxy that ends TLS names itself with https.
func (s *Script) siteOf(u *url.URL, from *site) (*site, error) {
	if u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "ws" && u.Scheme != "wss" {
		return nil, errBadLink
	}
	var found *site
	if from.hasHostOf(u) {
		found = from
	}
	for _, other := range s.sites {
		if found != nil && found.origin.Origin().Scheme == u.Scheme {
			break
		}
		isBetter := found == nil || other.origin.Origin().Scheme == u.Scheme
		if isBetter && other.head.HTTP2 == from.head.HTTP2 && other.hasHostOf(u) {
			found = other
		}
	}
	if found == nil {
		return nil, errElsewhere
	}
	return found, nil
}

// resolve returns the URL that each reference in turn leads to, from an absolute one.
func resolve(from string, references ...string) (*url.URL, error) {
	u, err := url.Parse(from)
	for _, reference := range references {
		if err == nil {
			u, err = u.Parse(string(scenario.AppendTarget(nil, strings.TrimSpace(reference))))
		}
	}
	if err != nil {
		return nil, errBadLink
	}
	return u, nil
}

// addSites lets the scenario's links, forms and redirects lead to every origin that it names.
func (c *compiler) addSites(hosts []*url.URL) error {
	var versions []bool
	var origins []scenario.Request
	for _, q := range c.requests {
		if !q.isHTTP() {
			continue
		}
		origins = append(origins, q.origin)
		if q.mayChangeSite() && !slices.Contains(versions, q.origin.HTTP2) {
			versions = append(versions, q.origin.HTTP2)
		}
	}
	for _, u := range hosts {
		origin := c.options.Request
		origin.URL, origin.Headers, origin.Body = u, nil, nil
		origins = append(origins, origin)
	}
	for _, http2 := range versions {
		for _, origin := range origins {
			origin.HTTP2 = http2
			via := c.via(origin, plainHTTP)
			if !slices.ContainsFunc(c.sites, func(s *site) bool { return s.via == via }) {
				c.sites = append(c.sites, newSite(origin, via))
			}
		}
	}
	if len(c.routes) > maxRoutes {
		return fmt.Errorf("a scenario may use at most %d origins and protocols", maxRoutes)
	}
	c.addAliases()
	return nil
}

// addAliases has a link to the file's own base lead to --to.
func (c *compiler) addAliases() {
	if c.replaced == nil {
		return
	}
	all := slices.Clone(c.sites)
	for _, q := range c.requests {
		all = append(all, q.site)
	}
	for _, s := range all {
		if s != nil && s.origin.URL.Host == c.base.Host {
			s.aliases = []string{withoutUsualPort(c.replaced.Scheme, c.replaced.Host)}
		}
	}
}

func (q *request) mayChangeSite() bool { return q.follows || q.isLink || q.submission != nil }

// url returns the URL of the last request that was rendered into b.
func (b *buffers) url() string { return b.site.base + string(b.target) }

// goTo aims b at a URL, which must be on a site. Only a plain request may leave its own.
func (q *request) goTo(b *buffers, u *url.URL, from *site) error {
	to, err := q.script.siteOf(u, from)
	if err != nil {
		return err
	}
	if to != from && q.protocol != plainHTTP {
		return errElsewhere
	}
	b.site = to
	b.redirects.leftSite = b.redirects.leftSite || to.base != from.base
	b.target = scenario.AppendTarget(b.target[:0], u.RequestURI())
	return nil
}

// claim makes a cookie for the domain of an alias the site's own, since a copy of a service often keeps that setting.
func (s *site) claim(c cookie.Cookie) cookie.Cookie {
	for _, alias := range s.aliases {
		hostname := (&url.URL{Host: alias}).Hostname()
		if c.Domain != "" && strings.HasSuffix("."+hostname, "."+c.Domain) {
			c.Domain = ""
		}
	}
	return c
}
