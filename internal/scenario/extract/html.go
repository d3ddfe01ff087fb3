package extract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
)

// Body is a response's, which is parsed at most once however many values are taken from it.
type Body struct {
	Bytes []byte

	page               *goquery.Document
	document           any
	decoded, isDamaged bool
}

func (b *Body) json() (document any, isJSON bool) {
	if !b.decoded {
		decoder := json.NewDecoder(bytes.NewReader(b.Bytes))
		decoder.UseNumber()
		b.decoded, b.isDamaged = true, decoder.Decode(&b.document) != nil
	}
	return b.document, !b.isDamaged
}

// HTML parses the body as a browser would. A page that is nested too deeply to parse is empty.
func (b *Body) HTML() *goquery.Selection {
	if b.page == nil {
		page, err := goquery.NewDocumentFromReader(bytes.NewReader(b.Bytes))
		if err != nil {
			return new(goquery.Selection)
		}
		b.page = page
	}
	return b.page.Selection
}

// Selector finds elements of a page, and takes a value from each.
type Selector struct {
	matcher   cascadia.Selector
	attribute string
}

// TextAttribute stands for an element's text, in place of an attribute's name.
const TextAttribute = "text"

// usualAttributes says where the value of an element is, if it is not in its text.
var usualAttributes = map[string]string{
	"input": "value", "meta": "content", "a": "href", "link": "href", "form": "action", "img": "src", "iframe": "src",
}

// ParseSelector reads a CSS selector. If attribute is empty, the value is the usual one of each element.
func ParseSelector(css, attribute string) (*Selector, error) {
	matcher, err := cascadia.Compile(css)
	if err != nil {
		return nil, fmt.Errorf("this is not a CSS selector: %w", err)
	}
	return &Selector{matcher, strings.ToLower(attribute)}, nil
}

// Values yields those of the matching elements, in order, with their entities decoded.
func (s *Selector) Values(body *Body) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, element := range body.HTML().FindMatcher(s.matcher).EachIter() {
			if value, has := s.valueOf(element); has && !yield(value) {
				return
			}
		}
	}
}

func (s *Selector) valueOf(element *goquery.Selection) (string, bool) {
	attribute := s.attribute
	if attribute == "" {
		attribute = usualAttributes[goquery.NodeName(element)]
	}
	if attribute == "" || attribute == TextAttribute {
		return strings.TrimSpace(element.Text()), true
	}
	return element.Attr(attribute)
}
