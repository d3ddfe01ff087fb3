package importer

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/scenario/extract"
)

// offerKind is where in a response a value is.
type offerKind uint8

const (
	ofJSON offerKind = iota
	// ofPage is a hidden field, or another attribute that is all one value.
	ofPage
	ofCookie
	ofHeader
	// ofLink is a part of a link in a page or in JSON, and ofLocation a part of the address that a redirect led to.
	ofLink
	ofLocation
)

// offer is a value in a response, and how a step would save it.
type offer struct {
	call        *call
	kind        offerKind
	name, value string
	// context has the words around the value, which say what the value identifies.
	context  string
	from     []pair
	isNumber bool
	inList   bool
	// isInexact says that the save would find an earlier value of the same kind.
	isInexact bool
	// lacksAnchor says that the page was searched for a way to make the save exact, and none was found.
	lacksAnchor bool
}

const (
	// maxOffers limits the number of offers taken from one response.
	maxOffers = 20_000
	maxValue  = 8 << 10
)

// offerList collects the offers of one response.
type offerList struct {
	call   *call
	offers []offer
	// first maps each way of saving, such as a JSON path, to the first value that it finds.
	first map[string]string
	// hasSeveral marks the ways of saving that find more than one value.
	hasSeveral map[string]bool
}

func offersOf(c *call) []offer {
	l := &offerList{call: c, first: map[string]string{}, hasSeveral: map[string]bool{}}
	r := c.response
	for _, set := range r.cookiesSet() {
		from := []pair{{"cookie", set.Name}}
		if decoded := unescapedPath(set.Value); decoded != set.Value {
			l.add(offer{kind: ofCookie, name: set.Name, value: decoded, from: append(from, pair{"decode", "url"})})
		}
		l.add(offer{kind: ofCookie, name: set.Name, value: set.Value, from: from})
	}
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		l.addHeader(name, r.header.Get(name))
	}
	l.addLink(r.url, ofLocation, []pair{{"url", "true"}})
	body := r.body[:min(len(r.body), MaxResponse)]
	switch {
	case strings.Contains(r.header.Get("Content-Type"), "html"):
		l.addPage(&extract.Body{Bytes: body})
	case gjson.ValidBytes(body):
		l.addJSON(gjson.ParseBytes(body), "$", "", 0)
	}
	for i, o := range l.offers {
		l.offers[i].inList = o.inList || l.hasSeveral[fmt.Sprint(o.from)]
	}
	return l.offers
}

func (l *offerList) add(o offer) {
	if o.value == "" || len(o.value) > maxValue || len(l.offers) == maxOffers {
		return
	}
	way := fmt.Sprint(o.from)
	first, seen := l.first[way]
	switch {
	case !seen:
		l.first[way] = o.value
	case first == o.value:
		return
	default:
		o.isInexact, l.hasSeveral[way] = true, true
	}
	o.call = l.call
	l.offers = append(l.offers, o)
}

func (l *offerList) addHeader(name, value string) {
	from := []pair{{"header", name}}
	scheme, token, hasScheme := strings.Cut(value, " ")
	switch {
	case name == "Set-Cookie":
	case name == "Location":
		l.addLink(value, ofLocation, from)
	case hasScheme && isToken(token):
		l.add(offer{
			kind:  ofHeader,
			name:  "token",
			value: token,
			from:  append(from, pair{"regexp", regexp.QuoteMeta(scheme) + ` (\S+)`}),
		})
	case isToken(value):
		l.add(offer{kind: ofHeader, name: name, value: value, from: from})
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (l *offerList) addJSON(value gjson.Result, path, name string, depth int) {
	from := []pair{{"json", path}}
	switch {
	case value.IsArray() && depth < maxJSONDepth:
		items := value.Array()
		for i, item := range items {
			index := strconv.Itoa(i)
			// What was just made is often last, in a list whose length varies.
			if i > 0 && i == len(items)-1 {
				index = "-1"
			}
			l.addJSON(item, path+"["+index+"]", name, depth+1)
		}
	case value.IsObject() && depth < maxJSONDepth:
		for key, member := range value.ForEach {
			step := "[" + quoteJSON(key.Str) + "]"
			if plainName.MatchString(key.Str) {
				step = "." + key.Str
			}
			l.addJSON(member, path+step, key.Str, depth+1)
		}
	case value.Type == gjson.String || value.Type == gjson.Number:
		o := offer{
			kind:    ofJSON,
			name:    name,
			value:   value.Str,
			context: path + " " + l.call.url[len(originOf(l.call.url)):],
			from:    from,
		}
		if value.Type == gjson.Number {
			o.value, o.isNumber = value.Raw, true
		}
		o.inList = strings.Contains(path, "[")
		l.add(o)
		l.addLink(value.Str, ofLink, from)
	}
}

func quoteCSS(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\a `).Replace(text) + `"`
}

func (l *offerList) addPage(page *extract.Body) {
	for _, element := range page.HTML().Find("*").EachIter() {
		node := element.Get(0)
		name := element.AttrOr("name", "")
		css := node.Data + "[name=" + quoteCSS(name) + "]"
		switch {
		case name != "" && node.Data == "meta":
			l.add(offer{kind: ofPage, name: name, value: element.AttrOr("content", ""), from: []pair{{"css", css}}})
		case name != "" && node.Data == "input" && strings.EqualFold(element.AttrOr("type", ""), "hidden"):
			l.addHiddenField(name, element.AttrOr("value", ""), css, element.Closest("form").AttrOr("action", ""))
		}
		for _, attribute := range node.Attr {
			l.addAttribute(attribute.Key, attribute.Val)
		}
	}
}

// addHiddenField names the field's form only if it must. Each form of a page may have its own token, or its own item's
// id.
func (l *offerList) addHiddenField(name, value, css, action string) {
	from := []pair{{"css", css}}
	if action != "" {
		inForm := []pair{{"css", formSelector(action) + " " + css}}
		first, seen := l.first[fmt.Sprint(from)]
		_, seenInForm := l.first[fmt.Sprint(inForm)]
		switch {
		case seen && first != value:
			l.hasSeveral[fmt.Sprint(from)] = l.hasSeveral[fmt.Sprint(from)] || seenInForm
			from = inForm
		case !seenInForm:
			l.first[fmt.Sprint(inForm)] = value
		}
	}
	l.add(offer{kind: ofPage, name: name, value: value, from: from})
}

// formSelector finds a form by the parts of its action that come before and after any ids.
func formSelector(action string) string {
	path, _, _ := strings.Cut(action[len(originOf(action)):], "?")
	segments := strings.Split(path, "/")
	first := slices.IndexFunc(segments, looksLikeID)
	if first < 0 && path == action {
		return "form[action=" + quoteCSS(path) + "]"
	}
	if first < 0 {
		return "form[action*=" + quoteCSS(path) + "]"
	}
	selector := "form[action*=" + quoteCSS(strings.Join(segments[:first], "/")+"/") + "]"
	if last := segments[len(segments)-1]; !looksLikeID(last) {
		selector += "[action*=" + quoteCSS("/"+last) + "]"
	}
	return selector
}

var linkAttribute = regexp.MustCompile(`^(href|action|formaction|src|data-[a-z-]+|hx-[a-z]+)$`)

func (l *offerList) addAttribute(name, value string) {
	if !linkAttribute.MatchString(name) {
		return
	}
	from := []pair{{"css", "[" + name + "]"}, {"attribute", name}}
	if data, isData := strings.CutPrefix(name, "data-"); isData && !isLink(value) {
		l.add(offer{kind: ofPage, name: data, value: value, context: data, from: from})
	}
	l.addLink(value, ofLink, from)
}

func isLink(text string) bool {
	return strings.HasPrefix(text, "/") || strings.Contains(text, "://") || strings.Contains(text, "?")
}

// addLink offers each segment and parameter of a link. from finds the whole link.
func (l *offerList) addLink(link string, kind offerKind, from []pair) {
	u, err := url.Parse(link)
	if err != nil || !isLink(link) && kind != ofLocation {
		return
	}
	add := func(name, value, pattern string) {
		keys := append(slices.Clip(from), pair{"regexp", pattern})
		if url.QueryEscape(value) != value {
			keys = append(keys, pair{"decode", "url"})
		}
		l.add(offer{kind: kind, name: name, value: value, context: name, from: keys})
	}
	segments := strings.Split(strings.TrimSuffix(u.Path, "/"), "/")
	for i := 1; i < len(segments); i++ {
		if looksLikeID(segments[i]) || kind == ofLocation && i == len(segments)-1 {
			add(segments[i-1], segments[i], segmentPattern(segments, i))
		}
	}
	for _, f := range formOf(u.RawQuery) {
		add(f.name, f.value, "[?&]"+regexp.QuoteMeta(url.QueryEscape(f.name))+"=([^&#]*)")
	}
}

// segmentPattern finds one segment of a path by those around it.
func segmentPattern(segments []string, at int) string {
	const anySegment = "[^/?#]+"
	var pattern strings.Builder
	for i := max(at-2, 1); i < len(segments); i++ {
		switch {
		case i == at && isNumber(segments[i]):
			pattern.WriteString(`/(\d+)`)
		case i == at:
			pattern.WriteString("/(" + anySegment + ")")
		case looksLikeID(segments[i]):
			pattern.WriteString("/" + anySegment)
		default:
			pattern.WriteString("/" + regexp.QuoteMeta(url.PathEscape(segments[i])))
		}
	}
	return pattern.String() + "/?(?:[?#]|$)"
}

// labelBefore finds the name, separator and quote before a value in a script.
var labelBefore = regexp.MustCompile(`([A-Za-z_][\w-]*)(\\?["']|&quot;|&#34;)?\s*[:=(,]\s*(\\?["']|&quot;|&#34;)$`)

// offerInText looks for a token anywhere in a response's body, such as in a script.
func offerInText(c *call, token string) (o offer, found bool) {
	const longestLabel = 80
	body := string(c.response.body[:min(len(c.response.body), MaxResponse)])
	at := strings.Index(body, token)
	if at < 0 {
		return o, false
	}
	label := labelBefore.FindStringSubmatch(body[max(at-longestLabel, 0):at])
	if label == nil {
		return o, false
	}
	pattern := regexp.QuoteMeta(label[0]) + `([^"'\\&]+)`
	o = offer{call: c, kind: ofPage, name: label[1], value: token, from: []pair{{"regexp", pattern}}}
	first := regexp.MustCompile(pattern).FindStringSubmatch(body)
	return o, first != nil && first[1] == token
}
