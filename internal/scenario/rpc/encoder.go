package rpc

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A message with values in it is converted from JSON for every call. protojson builds a dynamic message on the way,
// which costs more than the rest of the call. The encoder here writes the wire format directly, with no allocation.
// It takes only JSON whose meaning is plain, and declines the rest, which protojson then converts or refuses.

const (
	// maxEncoderDepth is how deeply messages may nest.
	maxEncoderDepth = 32
	// maxExclusiveFields is how many different fields and oneofs a message may have.
	maxExclusiveFields = 256
)

// messageEncoder has a message's fields, by both of the names that JSON may use.
type messageEncoder struct {
	fields map[string]*fieldEncoder
}

type fieldEncoder struct {
	number protowire.Number
	kind   protoreflect.Kind
	// slot is shared by the fields of a oneof. A slot may be set only once.
	slot                           int
	isList, isPacked, omitsDefault bool
	message                        *messageEncoder
	enumValues                     map[string]protoreflect.EnumNumber
}

// newMessageEncoder returns nil for a message that is left to protojson. known has the encoders that are made already.
func newMessageEncoder(
	message protoreflect.MessageDescriptor, known map[protoreflect.FullName]*messageEncoder,
) *messageEncoder {
	if encoder, isKnown := known[message.FullName()]; isKnown {
		return encoder
	}
	fields := message.Fields()
	if message.IsPlaceholder() || isWellKnown(message) || message.RequiredNumbers().Len() > 0 ||
		fields.Len() > maxExclusiveFields {
		return nil
	}
	encoder := &messageEncoder{fields: map[string]*fieldEncoder{}}
	known[message.FullName()] = encoder
	for i := range fields.Len() {
		field := fields.Get(i)
		for _, name := range []string{field.JSONName(), field.TextName()} {
			// Where names collide, protojson prefers a JSON name.
			owner := fields.ByJSONName(name)
			if owner == nil || owner == field {
				encoder.fields[name] = newFieldEncoder(field, known)
			}
		}
	}
	return encoder
}

// isWellKnown reports whether a type may have a JSON form of its own, as Timestamp has.
func isWellKnown(d protoreflect.Descriptor) bool {
	return d.ParentFile().Package() == "google.protobuf"
}

// newFieldEncoder returns nil for a field that is left to protojson.
func newFieldEncoder(
	field protoreflect.FieldDescriptor, known map[protoreflect.FullName]*messageEncoder,
) *fieldEncoder {
	if field.IsMap() || field.Kind() == protoreflect.GroupKind {
		return nil
	}
	encoder := &fieldEncoder{
		number: field.Number(), kind: field.Kind(), slot: field.Index(),
		isList: field.IsList(), isPacked: field.IsPacked(), omitsDefault: !field.IsList() && !field.HasPresence(),
	}
	if oneof := field.ContainingOneof(); oneof != nil {
		encoder.slot = oneof.Fields().Get(0).Index()
	}
	switch field.Kind() {
	case protoreflect.MessageKind:
		encoder.message = newMessageEncoder(field.Message(), known)
		if encoder.message == nil {
			return nil
		}
	case protoreflect.EnumKind:
		values := field.Enum().Values()
		encoder.enumValues = make(map[string]protoreflect.EnumNumber, values.Len())
		for i := range values.Len() {
			encoder.enumValues[string(values.Get(i).Name())] = values.Get(i).Number()
		}
	}
	return encoder
}

// encode appends the message that text is the JSON of. If it declines, what it appended is of no use.
func (m *messageEncoder) encode(dst, text []byte) (encoded []byte, ok bool) {
	in := jsonScanner{rest: text}
	dst, ok = m.appendFields(dst, &in, 0)
	return dst, ok && in.isAtEnd()
}

func (m *messageEncoder) appendFields(dst []byte, in *jsonScanner, depth int) (encoded []byte, ok bool) {
	if depth > maxEncoderDepth || !in.skip('{') {
		return dst, false
	}
	if in.skip('}') {
		return dst, true
	}
	var isSet [maxExclusiveFields]bool
	for {
		name, isName := in.plainString()
		field := m.fields[string(name)]
		if !isName || field == nil || isSet[field.slot] || !in.skip(':') {
			return dst, false
		}
		isSet[field.slot] = true
		if field.isList {
			dst, ok = field.appendList(dst, in, depth)
		} else {
			dst, ok = field.appendTagged(dst, in, depth)
		}
		if !ok || !in.skip(',') {
			return dst, ok && in.skip('}')
		}
	}
}

func (f *fieldEncoder) appendList(dst []byte, in *jsonScanner, depth int) (encoded []byte, ok bool) {
	if !in.skip('[') {
		return dst, false
	}
	if in.skip(']') {
		return dst, true
	}
	if f.isPacked {
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
	}
	start := len(dst)
	for more := true; more; more = ok && in.skip(',') {
		if f.isPacked {
			dst, ok = f.appendValue(dst, in, depth)
		} else {
			dst, ok = f.appendTagged(dst, in, depth)
		}
	}
	if f.isPacked {
		dst = prefixLength(dst, start)
	}
	return dst, ok && in.skip(']')
}

func (f *fieldEncoder) appendTagged(dst []byte, in *jsonScanner, depth int) (encoded []byte, ok bool) {
	tagStart := len(dst)
	dst = protowire.AppendTag(dst, f.number, f.wireType())
	valueStart := len(dst)
	dst, ok = f.appendValue(dst, in, depth)
	// The default value of every type is encoded as zeros, and no other value is.
	isDefault := !slices.ContainsFunc(dst[valueStart:], func(b byte) bool { return b != 0 })
	if isDefault && f.omitsDefault {
		return dst[:tagStart], ok
	}
	return dst, ok
}

func (f *fieldEncoder) wireType() protowire.Type {
	switch f.kind {
	case protoreflect.MessageKind, protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

func (f *fieldEncoder) appendValue(dst []byte, in *jsonScanner, depth int) (encoded []byte, ok bool) {
	start := len(dst)
	switch f.kind {
	case protoreflect.MessageKind:
		dst, ok = f.message.appendFields(dst, in, depth+1)
		return prefixLength(dst, start), ok
	case protoreflect.StringKind:
		text, ok := in.plainString()
		return protowire.AppendBytes(dst, text), ok
	case protoreflect.BytesKind:
		text, ok := in.plainString()
		dst, err := base64.StdEncoding.AppendDecode(dst, text)
		return prefixLength(dst, start), ok && err == nil
	}
	bits, ok := f.scalar(in)
	switch f.wireType() {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits)), ok
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits), ok
	}
	return protowire.AppendVarint(dst, bits), ok
}

// scalar reads a number, a truth value or an enum's name, and returns the bits that stand for it on the wire.
func (f *fieldEncoder) scalar(in *jsonScanner) (bits uint64, ok bool) {
	switch f.kind {
	case protoreflect.BoolKind:
		if in.skipWord("true") {
			return 1, true
		}
		return 0, in.skipWord("false")
	case protoreflect.EnumKind:
		name, isName := in.plainString()
		number, isKnown := f.enumValues[string(name)]
		return uint64(number), isName && isKnown
	}
	text, ok := in.plainNumber()
	if !ok {
		return 0, false
	}
	bits, err := f.parseNumber(string(text))
	return bits, err == nil
}

func (f *fieldEncoder) parseNumber(text string) (bits uint64, err error) {
	switch f.kind {
	case protoreflect.FloatKind:
		value, err := strconv.ParseFloat(text, 32)
		return uint64(math.Float32bits(float32(value))), err
	case protoreflect.DoubleKind:
		value, err := strconv.ParseFloat(text, 64)
		return math.Float64bits(value), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return strconv.ParseUint(text, 10, 32)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return strconv.ParseUint(text, 10, 64)
	}
	size := 64
	switch f.kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		size = 32
	}
	value, err := strconv.ParseInt(text, 10, size)
	if f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sint64Kind {
		return protowire.EncodeZigZag(value), err
	}
	return uint64(value), err
}

// prefixLength puts the length of dst[start:] before it.
func prefixLength(dst []byte, start int) []byte {
	var room [10]byte
	length := protowire.AppendVarint(room[:0], uint64(len(dst)-start))
	return slices.Insert(dst, start, length...)
}
