package extract

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"
)

// Field is a name and a value that a form sends.
type Field struct{ Name, Value string }

// Form is what a browser would send if the user pressed Enter in a form.
type Form struct {
	Method string
	// Action is relative to Base, and that to the page's URL. Either may be empty.
	Action, Base string
	Multipart    bool
	Fields       []Field

	// selected is what the selector found, which may be a button.
	element, selected *goquery.Selection
	// controls has every one that has a name, in the page's order, whether or not it is sent.
	controls []*goquery.Selection
}

// FindForm returns the first form that is a matching element or is around one, or nil.
func (s *Selector) FindForm(body *Body) *Form {
	page := body.HTML()
	matching := page.FindMatcher(s.matcher)
	element := matching.Closest("form").First()
	if element.Length() == 0 {
		return nil
	}
	f := &Form{element: element, selected: matching.First(), Base: page.Find("base[href]").AttrOr("href", "")}
	id := element.AttrOr("id", "")
	for _, control := range page.Find("input, select, textarea, button").EachIter() {
		owner, hasOwner := control.Attr("form")
		belongs := hasOwner && id != "" && owner == id || !hasOwner && element.Contains(control.Get(0))
		if belongs {
			f.controls = append(f.controls, control)
		}
	}
	return f
}

// Fill sets the form's method, action and fields. The entered values replace those of their names, and one with the
// name of a submit button presses that. It fails for a name that the form does not have.
func (f *Form) Fill(entered []Field) error {
	for _, field := range entered {
		hasName := func(control *goquery.Selection) bool { return nameOf(control) == field.Name }
		if !slices.ContainsFunc(f.controls, hasName) {
			return fmt.Errorf("the form has no field named %q", field.Name)
		}
	}
	button := f.submitter(entered)
	setting := func(name string) string {
		return strings.TrimSpace(button.AttrOr("form"+name, f.element.AttrOr(name, "")))
	}
	f.Method, f.Action = http.MethodGet, setting("action")
	if strings.EqualFold(setting("method"), http.MethodPost) {
		f.Method = http.MethodPost
		f.Multipart = strings.EqualFold(setting("enctype"), "multipart/form-data")
	}

	replaced := map[string]bool{}
	for _, control := range f.controls {
		name := nameOf(control)
		isEntered := func(field Field) bool { return field.Name == name }
		switch {
		case name == "" || replaced[name]:
		case slices.ContainsFunc(entered, isEntered):
			replaced[name] = true
			for _, field := range entered {
				if isEntered(field) {
					f.Fields = append(f.Fields, field)
				}
			}
		case isDisabled(control) || isSubmit(control) && control != button:
		default:
			for _, value := range valuesOf(control) {
				f.Fields = append(f.Fields, Field{name, value})
			}
		}
	}
	return nil
}

// submitter is the button that was selected or that the entered values name, or else the first. It is empty if there is
// none.
func (f *Form) submitter(entered []Field) *goquery.Selection {
	var first *goquery.Selection
	for _, control := range f.controls {
		if !isSubmit(control) {
			continue
		}
		if control.IsSelection(f.selected) ||
			slices.Contains(entered, Field{nameOf(control), control.AttrOr("value", "")}) {
			return control
		}
		first = cmp.Or(first, control)
	}
	return cmp.Or(first, new(goquery.Selection))
}

func nameOf(control *goquery.Selection) string { return control.AttrOr("name", "") }

// typeOf returns the type of an input or a button, or the name of any other element.
func typeOf(control *goquery.Selection) string {
	element := goquery.NodeName(control)
	byDefault, hasType := map[string]string{"input": "text", "button": "submit"}[element]
	if !hasType {
		return element
	}
	return strings.ToLower(control.AttrOr("type", byDefault))
}

func isSubmit(control *goquery.Selection) bool { return typeOf(control) == "submit" }

func isDisabled(control *goquery.Selection) bool {
	return control.Is("[disabled]") || control.Closest("fieldset[disabled]").Length() > 0
}

// valuesOf is what a control sends if the user leaves it alone.
func valuesOf(control *goquery.Selection) []string {
	switch typeOf(control) {
	case "button", "reset", "image", "file":
		return nil
	case "checkbox", "radio":
		if !control.Is("[checked]") {
			return nil
		}
		return []string{control.AttrOr("value", "on")}
	case "textarea":
		return []string{strings.ReplaceAll(control.Text(), "\n", "\r\n")}
	case "select":
		return selectedValues(control)
	}
	return []string{control.AttrOr("value", "")}
}

func selectedValues(list *goquery.Selection) (values []string) {
	chosen := list.Find("option[selected]")
	if !list.Is("[multiple]") {
		chosen = chosen.Last()
		if chosen.Length() == 0 {
			chosen = list.Find("option:not([disabled])").First()
		}
	}
	for _, option := range chosen.Not("[disabled]").EachIter() {
		values = append(values, option.AttrOr("value", strings.Join(strings.Fields(option.Text()), " ")))
	}
	return values
}
