package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/brunt-dev/brunt/internal/scenario/extract"
)

// A page lists many items alike, and the one that a user has just made may be anywhere among them. It is found by the
// text that the user gave it.

// anchored returns an inexact offer of a page as one whose selector names such a text. It reports false if none is
// exact.
func anchored(o offer, typed []string) (offer, bool) {
	const maxLevels, maxTexts = 6, 20
	if o.from[0].name != "css" {
		return o, false
	}
	css := o.from[0].value
	page := &extract.Body{Bytes: o.call.response.body[:min(len(o.call.response.body), MaxResponse)]}
	var element *goquery.Selection
	valueIn := o.valueReader()
	for _, candidate := range page.HTML().Find(css).EachIter() {
		if valueIn(candidate) == o.value {
			element = candidate
			break
		}
	}
	for level := 0; element != nil && element.Length() > 0 && level < maxLevels; level++ {
		shown := element.Text()
		for _, text := range slices.Backward(typed[max(len(typed)-maxTexts, 0):]) {
			around := goquery.NodeName(element) + ":contains(" + quoteCSS(text) + ")"
			selector := around + " " + css
			if level == 0 {
				selector = css + ":contains(" + quoteCSS(text) + ")"
			}
			if strings.Contains(shown, text) && o.firstValueIn(page.HTML().Find(selector)) == o.value {
				o.from = slices.Concat([]pair{{"css", selector}}, o.from[1:])
				o.isInexact = false
				return o, true
			}
		}
		element = element.Parent()
	}
	return o, false
}

func (o offer) key(name string) string {
	if i := slices.IndexFunc(o.from, named(name)); i >= 0 {
		return o.from[i].value
	}
	return ""
}

// valueReader returns a function that gives what the offer's save would take from an element, or "".
func (o offer) valueReader() func(*goquery.Selection) string {
	// We wrote the pattern, and it has one group.
	pattern := regexp.MustCompile(o.key("regexp"))
	return func(element *goquery.Selection) string {
		value := element.AttrOr(o.key("attribute"), element.AttrOr("value", ""))
		if pattern.String() == "" {
			return value
		}
		m := pattern.FindStringSubmatch(value)
		if m == nil {
			return ""
		}
		return unescapedPath(m[1])
	}
}

func (o offer) firstValueIn(elements *goquery.Selection) string {
	valueIn := o.valueReader()
	for _, element := range elements.EachIter() {
		if value := valueIn(element); value != "" {
			return value
		}
	}
	return ""
}
