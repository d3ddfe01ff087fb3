package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// This file makes up values that fit a schema. The library's validator judges each candidate.

// maker makes up one value.
type maker struct {
	// within has the schemas that the value under way is inside, so that one that refers to itself ends.
	within []*openapi3.Schema
	// budget is how many more values it may make.
	budget int
	// requiredOnly leaves optional properties out.
	requiredOnly bool
}

// makeUp reports whether the value that it returns fits the schema.
func makeUp(schema *openapi3.SchemaRef) (value any, ok bool) {
	const budget = 500
	if schema == nil || schema.Value == nil {
		return nil, true
	}
	for _, requiredOnly := range []bool{false, true} {
		value = (&maker{budget: budget, requiredOnly: requiredOnly}).value(schema, 0)
		if fits(schema.Value, value) {
			return value, true
		}
	}
	return value, false
}

func fits(schema *openapi3.Schema, value any) bool {
	for _, useMost := range []bool{false, true} {
		hasLong := false
		sample := sampleOf(value, useMost, &hasLong)
		// The validator can't judge a number that it would round.
		if !hasLong && schema.VisitJSON(sample, openapi3.VisitAsRequest(), openapi3.FailFast()) != nil {
			return false
		}
	}
	return true
}

// sampleOf is a value with one end of its range in the place of each varying.
func sampleOf(value any, useMost bool, hasLong *bool) any {
	switch value := value.(type) {
	case varying:
		if useMost {
			return value.highest
		}
		return value.lowest
	case string:
		*hasLong = *hasLong || strings.HasPrefix(value, longNumber)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = sampleOf(item, useMost, hasLong)
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for name, member := range value {
			members[name] = sampleOf(member, useMost, hasLong)
		}
		return members
	}
	return value
}

// flatten returns a schema with those of its allOf merged in. It takes nil for one that allows anything.
func flatten(reference *openapi3.SchemaRef) *openapi3.Schema {
	const maxParts = 200
	merged := new(openapi3.Schema)
	pending := openapi3.SchemaRefs{reference}
	for i := 0; i < len(pending) && i < maxParts; i++ {
		if pending[i] != nil && pending[i].Value != nil {
			merge(merged, pending[i].Value)
			pending = append(pending, pending[i].Value.AllOf...)
		}
	}
	return merged
}

// merge adds what a value must satisfy. Where both say something, the first stands, or the narrower bound.
func merge(into, from *openapi3.Schema) {
	if into.Type == nil {
		into.Type = from.Type
	}
	if into.Example == nil && into.Default == nil && into.Const == nil && into.Examples == nil {
		into.Example = from.Example
		into.Examples = from.Examples
		into.Default = from.Default
		into.Const = from.Const
	}
	if into.Enum == nil {
		into.Enum = from.Enum
	}
	if into.OneOf == nil && into.AnyOf == nil {
		into.OneOf, into.AnyOf, into.Discriminator = from.OneOf, from.AnyOf, from.Discriminator
	}
	into.Format, into.Pattern = cmp.Or(into.Format, from.Format), cmp.Or(into.Pattern, from.Pattern)
	into.ContentMediaType = cmp.Or(into.ContentMediaType, from.ContentMediaType)
	into.XML, into.Items = cmp.Or(into.XML, from.XML), cmp.Or(into.Items, from.Items)
	into.ReadOnly, into.UniqueItems = into.ReadOnly || from.ReadOnly, into.UniqueItems || from.UniqueItems

	into.Min, into.Max = narrower(into.Min, from.Min, math.Max), narrower(into.Max, from.Max, math.Min)
	into.MultipleOf = cmp.Or(into.MultipleOf, from.MultipleOf)
	if !into.ExclusiveMin.IsSet() {
		into.ExclusiveMin = from.ExclusiveMin
	}
	if !into.ExclusiveMax.IsSet() {
		into.ExclusiveMax = from.ExclusiveMax
	}
	into.MinLength, into.MaxLength = max(into.MinLength, from.MinLength), cmp.Or(into.MaxLength, from.MaxLength)
	into.MinItems, into.MaxItems = max(into.MinItems, from.MinItems), cmp.Or(into.MaxItems, from.MaxItems)
	into.MinProps = max(into.MinProps, from.MinProps)
	into.AdditionalProperties.Schema = cmp.Or(into.AdditionalProperties.Schema, from.AdditionalProperties.Schema)
	if into.PrefixItems == nil {
		into.PrefixItems = from.PrefixItems
	}

	into.Required = slices.Concat(into.Required, from.Required)
	properties := maps.Clone(from.Properties)
	for name, own := range into.Properties {
		if properties == nil {
			properties = openapi3.Schemas{}
		}
		if other := properties[name]; other != nil {
			own = openapi3.NewSchemaRef("", &openapi3.Schema{AllOf: openapi3.SchemaRefs{own, other}})
		}
		properties[name] = own
	}
	into.Properties = properties
}

func narrower(a, b *float64, choose func(x, y float64) float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(choose(*a, *b))
}

// value returns nil where it must stop. Values with different numbers nth differ, where the schema allows.
func (m *maker) value(reference *openapi3.SchemaRef, nth int) any {
	m.budget--
	if reference == nil || reference.Value == nil || slices.Contains(m.within, reference.Value) || m.budget < 0 {
		return nil
	}
	m.within = append(m.within, reference.Value)
	defer func() { m.within = m.within[:len(m.within)-1] }()
	return m.valueOf(flatten(reference), reference.Value, nth)
}

// valueOf takes a flat schema, and the one that the value is judged by.
func (m *maker) valueOf(s, whole *openapi3.Schema, nth int) any {
	given := slices.Concat([]any{s.Const, s.Example}, s.Examples, []any{s.Default})
	if nth > 0 {
		given = []any{s.Const}
	}
	if len(s.Enum) > 0 {
		given = slices.Concat(given, s.Enum[nth%len(s.Enum):], s.Enum)
	}
	for _, value := range given {
		if value != nil && fits(whole, value) {
			return value
		}
	}
	switch {
	case len(s.OneOf)+len(s.AnyOf) > 0:
		return m.alternative(s, whole, nth)
	case s.Type.Includes("integer") || s.Type.Includes("number"):
		return madeUpNumber(s, nth)
	case s.Type.Includes("boolean"):
		return nth%2 == 0
	case s.Type.Includes("array") || s.Type == nil && s.Items != nil:
		return m.array(s)
	case s.Type.Includes("string") || s.Type.Includes("file") || s.Type == nil && s.Pattern+s.Format != "":
		return madeUpString(s, nth)
	case s.Type.Is("null"):
		return nil
	}
	return m.object(s, nth)
}

// alternative tries each of a oneOf or an anyOf, together with what is beside it.
func (m *maker) alternative(s, whole *openapi3.Schema, nth int) (first any) {
	for _, choice := range slices.Concat(s.OneOf, s.AnyOf) {
		m.budget--
		if choice == nil || choice.Value == nil || slices.Contains(m.within, choice.Value) || m.budget < 0 {
			continue
		}
		both := flatten(choice)
		common := *s
		common.OneOf, common.AnyOf = nil, nil
		if sameAlternatives(both, s) {
			// It inherits from the schema that lists it.
			both.OneOf, both.AnyOf = nil, nil
		}
		merge(both, &common)
		m.within = append(m.within, choice.Value)
		value := m.valueOf(both, choice.Value, nth)
		m.within = m.within[:len(m.within)-1]
		if members, isObject := value.(map[string]any); isObject && s.Discriminator != nil && choice.Ref != "" {
			members = maps.Clone(members)
			members[s.Discriminator.PropertyName] = discriminatorValue(s.Discriminator, choice.Ref)
			value = members
		}
		if value != nil && fits(whole, value) {
			return value
		}
		if first == nil {
			first = value
		}
	}
	return first
}

func sameAlternatives(a, b *openapi3.Schema) bool {
	return slices.Equal(a.OneOf, b.OneOf) && slices.Equal(a.AnyOf, b.AnyOf)
}

func discriminatorValue(d *openapi3.Discriminator, reference string) string {
	for _, name := range slices.Sorted(maps.Keys(d.Mapping)) {
		if path.Base(d.Mapping[name].Ref) == path.Base(reference) {
			return name
		}
	}
	return path.Base(reference)
}

func (m *maker) array(s *openapi3.Schema) []any {
	const maxItems = 200
	count := min(max(s.MinItems, uint64(len(s.PrefixItems)), 1), *cmp.Or(s.MaxItems, new(uint64(maxItems))), maxItems)
	items := []any{}
	for i := range int(count) {
		schema, nth := cmp.Or(s.Items, openapi3.NewSchemaRef("", openapi3.NewStringSchema())), 0
		if i < len(s.PrefixItems) {
			schema = s.PrefixItems[i]
		}
		if s.UniqueItems && count > 1 {
			nth = i + 1
		}
		if item := m.value(schema, nth); item != nil {
			items = append(items, item)
		}
	}
	return items
}

func (m *maker) object(s *openapi3.Schema, nth int) map[string]any {
	members := map[string]any{}
	other := cmp.Or(s.AdditionalProperties.Schema, openapi3.NewSchemaRef("", openapi3.NewStringSchema()))
	add := func(name string) {
		schema := cmp.Or(s.Properties[name], other)
		if _, has := members[name]; has || flatten(schema).ReadOnly {
			return
		}
		value := m.value(schema, nth)
		isRequired := slices.Contains(s.Required, name)
		isUsable := value != nil && (isRequired || fits(schema.Value, value))
		if isUsable || isRequired && m.budget >= 0 {
			members[name] = value
		}
	}
	// The required ones go first, in case the budget runs out.
	for _, name := range s.Required {
		add(name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if !m.requiredOnly || uint64(len(members)) < s.MinProps {
			add(name)
		}
	}
	for i := 1; uint64(len(members)) < s.MinProps && m.budget > 0; i++ {
		m.budget--
		add(fmt.Sprint("key", i))
	}
	return members
}

// boundsOf returns the lowest and the highest number that a schema allows.
func boundsOf(s *openapi3.Schema) (low, high float64) {
	const limit = 1e15
	low, high = *cmp.Or(s.Min, new(-limit)), *cmp.Or(s.Max, new(limit))
	if s.ExclusiveMin.IsTrue() {
		low = math.Nextafter(low, limit)
	}
	if bound := s.ExclusiveMin.Value; bound != nil {
		low = max(low, math.Nextafter(*bound, limit))
	}
	if s.ExclusiveMax.IsTrue() {
		high = math.Nextafter(high, -limit)
	}
	if bound := s.ExclusiveMax.Value; bound != nil {
		high = min(high, math.Nextafter(*bound, -limit))
	}
	return max(low, -limit), min(high, limit)
}

// madeUpNumber is a whole number from 1 to 100 if the schema allows, and otherwise as near to that as it does.
func madeUpNumber(s *openapi3.Schema, nth int) any {
	const span = 99
	low, high := boundsOf(s)
	lowest := math.Ceil(max(low, min(1, math.Floor(high))))
	highest := min(math.Floor(high), lowest+span)
	switch {
	case s.MultipleOf != nil && *s.MultipleOf > 0:
		return multipleWithin(s, max(low, min(1, high-*s.MultipleOf)), nth)
	case lowest > highest:
		return rounded(low + (high-low)/float64(nth+2))
	case nth > 0:
		return min(lowest+float64(nth-1), highest)
	}
	return varying{marked(fmt.Sprintf("int %.0f %.0f", lowest, highest)), lowest, highest}
}

// multipleWithin tries several, since not every multiple of a fraction is one in floating point.
func multipleWithin(s *openapi3.Schema, from float64, nth int) float64 {
	const maxTries = 100
	first := math.Ceil(from / *s.MultipleOf) + float64(max(nth-1, 0))
	for i := range maxTries {
		if value := rounded((first + float64(i)) * *s.MultipleOf); fits(s, value) {
			return value
		}
	}
	return rounded(first * *s.MultipleOf)
}

// rounded drops the digits that floating point adds.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 15, 64), 64)
	return x
}

// formatted has a value for each format of string.
var formatted = map[string]any{
	"uuid":      varying{marked("uuid"), sampleUUID, sampleUUID},
	"date-time": varying{marked("now"), "2000-01-31T12:00:00.000Z", "2000-01-31T12:00:00.000Z"},
	"email":     varying{"user" + marked("seq") + "@example.com", "user1@example.com", "user99999999@example.com"},
	"date":      "2000-01-31",
	"time":      "12:00:00Z",
	"duration":  "PT1H",
	"uri":       "https://example.com/",
	"url":       "https://example.com/",
	"hostname":  "example.com",
	"ipv4":      "192.0.2.1",
	"ipv6":      "2001:db8::1",
	"byte":      "YnJ1bnQ=",
}

const sampleUUID = "7f3a9c0e-51d2-4b68-a1c5-e9d07b36f482"

func madeUpString(s *openapi3.Schema, nth int) any {
	const usualLength, maxLength = 8, 1 << 16
	if value, known := formatted[s.Format]; known && fits(s, value) {
		if v, varies := value.(varying); varies && nth > 0 && s.Format == "uuid" {
			v.lowest, v.highest = fmt.Sprintf("%08d%s", nth, sampleUUID[8:]), fmt.Sprintf("%08d%s", nth, sampleUUID[8:])
			return v
		}
		return value
	}
	length := int(min(max(s.MinLength, usualLength), *cmp.Or(s.MaxLength, new(uint64(maxLength))), maxLength))
	if s.Pattern != "" {
		return matching(s.Pattern, nth, func(text string) bool { return fits(s, text) })
	}
	sample := strings.Repeat(string(rune('a'+nth%26)), length)
	return varying{marked(fmt.Sprint("text ", length)), sample, sample}
}
