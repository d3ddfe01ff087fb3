package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/internal/scenario/cookie"
)

// MaxResponse is how much of a response's body an import looks in for values.
const MaxResponse = 1 << 20

// Exchange is a request that was recorded, and its response.
type Exchange struct {
	Method, URL string
	Header      http.Header
	Body        []byte

	Status         int
	ResponseHeader http.Header
	ResponseBody   []byte // without its Content-Encoding

	Began, Ended time.Time
}

// response is what a recorded call got, after any redirects that were followed.
type response struct {
	header http.Header
	body   []byte
	// url is the URL of the last request, if redirects were followed.
	url string
	// hadCode says that a redirect on the way carried an OAuth code.
	hadCode bool
}

// Recording imports what passed through a proxy.
func Recording(exchanges []Exchange, options Options) (*Result, error) {
	if len(exchanges) == 0 {
		return nil, errors.New("no request was recorded")
	}
	d := &draft{journey: true, recorded: true}
	for _, e := range exchanges {
		c := &call{method: e.Method, url: withoutMarks(e.URL), status: e.Status, weight: 1}
		for _, name := range slices.Sorted(maps.Keys(e.Header)) {
			for _, value := range e.Header[name] {
				c.add(name, withoutMarks(value))
			}
		}
		if len(e.Body) > 0 {
			c.setRecordedBody(string(e.Body))
		}
		c.response = &response{header: e.ResponseHeader.Clone(), body: e.ResponseBody}
		c.began, c.ended = e.Began.Sub(exchanges[0].Began), e.Ended.Sub(exchanges[0].Began)
		d.calls = append(d.calls, c)
	}
	d.readRecording(options)
	return d.finish(options)
}

// isText reports whether a scenario can hold the bytes as they are.
func isText(content string) bool {
	return utf8.ValidString(content) && !strings.ContainsRune(content, 0)
}

func withoutMarksIfText(content string) string {
	if isText(content) {
		return withoutMarks(content)
	}
	return content
}

// setRecordedBody splits a multipart body into its parts, so that their values can be correlated and hidden.
func (c *call) setRecordedBody(body string) {
	body = withoutMarksIfText(body)
	c.body = &body
	kind, parameters, _ := mime.ParseMediaType(c.header("Content-Type"))
	if kind != "multipart/form-data" {
		return
	}
	var parts []multipartPart
	reader := multipart.NewReader(strings.NewReader(body), parameters["boundary"])
	for {
		next, err := reader.NextRawPart()
		if err == io.EOF && parts != nil {
			c.body, c.parts = nil, parts
		}
		if err != nil {
			return
		}
		content, err := io.ReadAll(next)
		if err != nil {
			return
		}
		p := multipartPart{
			name:        next.FormName(),
			text:        withoutMarksIfText(string(content)),
			contentType: next.Header.Get("Content-Type"),
		}
		_, disposition, _ := mime.ParseMediaType(next.Header.Get("Content-Disposition"))
		if name, isFile := disposition["filename"]; isFile {
			p.fileName = &name
		}
		parts = append(parts, p)
	}
}

// readRecording turns recorded calls into a journey that any user can take.
func (d *draft) readRecording(options Options) {
	slices.SortStableFunc(d.calls, func(a, b *call) int { return cmp.Compare(a.began, b.began) })
	for _, c := range d.calls {
		c.normalize()
	}
	d.keepOwnHosts(options)
	d.mergeRedirects()
	login := d.findLogin()
	d.dropCookiesOfTheSite()
	d.correlate(login)
	if login >= 0 {
		// The rest were there before the recording began. Unless they are settings, they belong to one browser alone.
		for _, c := range d.calls {
			c.keepCookies(func(name, value string) bool { return hasMark(value) || isPreference(name, value) })
		}
	}
	d.splitSetup(login)
	for _, c := range d.allCalls() {
		for _, p := range c.parts {
			if p.fileName != nil && *p.fileName != "" && p.text == "" {
				d.note(fmt.Sprintf("The recording lacks the file that was uploaded as %q, so an empty one is sent. Name yours with file.", p.name))
			}
		}
	}
}

// redirectTarget is the URL that a call was redirected to, or empty.
func (c *call) redirectTarget() string {
	location := c.response.header.Get("Location")
	from, err := url.Parse(cmp.Or(c.response.url, c.url))
	if c.status/100 != 3 || location == "" || err != nil {
		return ""
	}
	to, err := from.Parse(location)
	if err != nil {
		return ""
	}
	next := call{url: to.String()}
	next.normalize()
	return next.url
}

// isSameURL allows for browsers that escape what a Location did not.
func isSameURL(a, b string) bool {
	return unescapedPath(strings.TrimSuffix(a, "/")) == unescapedPath(strings.TrimSuffix(b, "/"))
}

// dropEntryRedirects removes those that only brought the browser to the site, as from http to https or to another name.
// A redirect to a login provider is none, since the recording comes back from there.
func (d *draft) dropEntryRedirects() {
	for len(d.calls) > 1 && !d.calls[0].writes() {
		first, target := d.calls[0], d.calls[0].redirectTarget()
		if target == "" || originOf(target) == originOf(first.url) {
			return
		}
		isOn := func(address string) func(*call) bool {
			return func(c *call) bool { return hostOf(c.url) == hostOf(address) }
		}
		isAway := hostOf(target) != hostOf(first.url)
		comesBack := slices.ContainsFunc(d.calls[1:], func(c *call) bool {
			return isOn(first.url)(c) && c.redirectTarget() == ""
		})
		next := slices.IndexFunc(d.calls[1:], isOn(target))
		if next < 0 || isAway && comesBack {
			return
		}
		d.calls = d.calls[1+next:]
		d.note("Left out, as the redirect that led to the site: " + originOf(first.url) + ".")
	}
}

// keepOwnHosts leaves the requests to the first one's host, and to those that the user named.
func (d *draft) keepOwnHosts(options Options) {
	if len(d.calls) == 0 {
		return
	}
	var own string
	if options.Site != nil {
		own = hostOf(options.Site.String())
	} else {
		d.dropEntryRedirects()
		own = hostOf(d.calls[0].url)
	}
	elsewhere := map[string]bool{}
	d.calls = slices.DeleteFunc(d.calls, func(c *call) bool {
		isOther := hostOf(c.url) != own && !options.keeps(c.url)
		if isOther {
			elsewhere[hostOf(c.url)] = true
		}
		return isOther
	})
	if len(elsewhere) > 0 {
		d.note("Left out, as other hosts (--host keeps one): " +
			strings.Join(slices.Sorted(maps.Keys(elsewhere)), ", ") + ".")
	}
}

// mergeRedirects makes one step of a request and those that its redirects caused, since their addresses vary.
func (d *draft) mergeRedirects() {
	// The request that a redirect causes comes almost at once.
	const within = 20
	for i := 0; i < len(d.calls); i++ {
		c := d.calls[i]
		for target := c.redirectTarget(); target != ""; target = c.redirectTarget() {
			later := d.calls[i+1 : min(i+1+within, len(d.calls))]
			at := slices.IndexFunc(later, func(next *call) bool { return isSameURL(next.url, target) })
			if at < 0 {
				break
			}
			c.absorb(later[at])
			if origin := originOf(target); !slices.Contains(d.hosts, origin) {
				d.hosts = append(d.hosts, origin)
			}
			d.calls = slices.Delete(d.calls, i+1+at, i+2+at)
		}
	}
}

// absorb takes the request that c's redirect caused.
func (c *call) absorb(next *call) {
	cookies := slices.Concat(c.response.header["Set-Cookie"], next.response.header["Set-Cookie"])
	hadCode := c.response.hadCode || codeParameter.MatchString(next.url)
	c.response = next.response
	c.response.hadCode = hadCode
	c.response.header["Set-Cookie"], c.response.url = cookies, next.url
	c.follow, c.status, c.ended = true, next.status, next.ended
}

// cookiesSet lists those of a response.
func (r *response) cookiesSet() (all []cookie.Cookie) {
	for _, line := range r.header["Set-Cookie"] {
		if c, ok := cookie.Parse(line, time.Now()); ok {
			all = append(all, c)
		}
	}
	return all
}

// dropCookiesOfTheSite leaves to each user's jar the cookies that the site sets.
func (d *draft) dropCookiesOfTheSite() {
	set := map[string]bool{}
	for _, c := range d.calls {
		c.keepCookies(func(name, _ string) bool { return !set[name] })
		for _, received := range c.response.cookiesSet() {
			set[received.Name] = true
		}
	}
}

func (c *call) keepCookies(keep func(name, value string) bool) {
	line := c.header("Cookie")
	c.remove("Cookie")
	for item := range strings.SplitSeq(line, ";") {
		item = strings.TrimSpace(item)
		if name, value, _ := strings.Cut(item, "="); item != "" && keep(name, value) {
			c.add("Cookie", item)
		}
	}
}
