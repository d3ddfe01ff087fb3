package service

import (
	"context"
	"fmt"
	"strings"
	"text/template"
	"time"

	"accuracy.example/helpdesk/internal/cache"
	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/store"
)

// Catalog holds the ticket forms and the macros, which seldom change.
type Catalog struct {
	cache     *cache.Cache
	fields    []store.Field
	macros    []store.Macro
	templates *template.Template
}

// LoadCatalog reads the catalog from the database.
func LoadCatalog(ctx context.Context, directory store.Directory, shared *cache.Cache) (*Catalog, error) {
	fields, err := directory.Fields(ctx)
	if err != nil {
		return nil, err
	}
	macros, err := directory.Macros(ctx)
	if err != nil {
		return nil, err
	}
	templates, err := parseMacros(macros)
	return &Catalog{cache: shared, fields: fields, macros: macros, templates: templates}, err
}

// FieldLabels returns the labels of a form's fields.
func (c *Catalog) FieldLabels(ctx context.Context, formID int64) ([]string, error) {
	fields := c.fields
	if faults.On(faults.SharedForms) {
		// Reading through Redis makes all instances show the same forms.
		local := func() ([]store.Field, error) { return c.fields, nil }
		shared, err := cache.Fetch(ctx, c.cache, "fields", time.Hour, local) // want shared-forms
		if err != nil {
			return nil, err
		}
		fields = shared
	}
	var labels []string
	for _, field := range fields {
		if field.FormID == formID {
			labels = append(labels, field.Label)
		}
	}
	return labels, nil
}

// Render executes a macro.
func (c *Catalog) Render(macroID int64, data any) (string, error) {
	templates := c.templates
	if faults.On(faults.MacroReload) {
		parsed, err := parseMacros(c.macros) // want macro-reload
		if err != nil {
			return "", err
		}
		templates = parsed
	}
	macro := templates.Lookup(fmt.Sprint(macroID))
	if macro == nil {
		return "", store.ErrNotFound
	}
	var text strings.Builder
	err := macro.Execute(&text, data)
	return text.String(), err
}

// parseMacros puts all macros in one set, so that each can include the others.
func parseMacros(macros []store.Macro) (*template.Template, error) {
	set := template.New("macros")
	for _, macro := range macros {
		if _, err := set.New(fmt.Sprint(macro.ID)).Parse(macro.Body); err != nil { // want macro-reload
			return nil, err
		}
	}
	return set, nil
}
