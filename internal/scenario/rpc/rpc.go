// Package rpc finds gRPC methods, in .proto files or by a server's reflection, and converts their messages to and from
// JSON.
//
// A message with template values is converted for every call. The usual kinds of field are therefore encoded directly
// from the JSON. Maps, well-known types and strings with escapes go through the protobuf library, which is slower.
package rpc

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// Catalog is services and their messages.
type Catalog struct{ files *protoregistry.Files }

func (c Catalog) add(file protoreflect.FileDescriptor) error {
	if _, err := c.files.FindFileByPath(file.Path()); err == nil {
		return nil
	}
	for i := range file.Imports().Len() {
		if err := c.add(file.Imports().Get(i).FileDescriptor); err != nil {
			return err
		}
	}
	return c.files.RegisterFile(file)
}

// Method is one of a service's.
type Method struct {
	protoreflect.MethodDescriptor
	types *dynamicpb.Types
	// encoder is nil if every request is left to protojson.
	encoder *messageEncoder
}

// Method finds "package.Service/Method".
func (c Catalog) Method(name string) (*Method, error) {
	var known []string
	var found *Method
	for file := range c.files.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				m := service.Methods().Get(j)
				known = append(known, fmt.Sprintf("%s/%s", service.FullName(), m.Name()))
				if known[len(known)-1] == name {
					found = c.newMethod(m)
				}
			}
		}
	}
	if found != nil {
		return found, nil
	}
	if hint := input.Suggest(name, known); hint != "" || len(known) == 0 {
		return nil, fmt.Errorf("there is no method %s%s", name, hint)
	}
	return nil, fmt.Errorf("there is no method %s; there are %s", name, strings.Join(known[:min(len(known), 10)], ", "))
}

func (c Catalog) newMethod(m protoreflect.MethodDescriptor) *Method {
	encoder := newMessageEncoder(m.Input(), map[protoreflect.FullName]*messageEncoder{})
	return &Method{MethodDescriptor: m, types: dynamicpb.NewTypes(c.files), encoder: encoder}
}

// AppendRequest appends the message that text is the JSON of, with its framing.
func (m *Method) AppendRequest(dst, text []byte) ([]byte, error) {
	if m.encoder == nil {
		return m.appendByProtoJSON(dst, text)
	}
	framed := http2.AppendMessage(dst, nil)
	start := len(framed)
	framed, ok := m.encoder.encode(framed, text)
	if !ok {
		return m.appendByProtoJSON(dst, text)
	}
	const lengthSize = 4
	binary.BigEndian.PutUint32(framed[start-lengthSize:], uint32(len(framed)-start))
	return framed, nil
}

func (m *Method) appendByProtoJSON(dst, text []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(m.Input())
	if err := (protojson.UnmarshalOptions{Resolver: m.types}).Unmarshal(text, message); err != nil {
		return dst, err
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	return http2.AppendMessage(dst, encoded), err
}

// ResponseJSON has the field names of the .proto file, and those with default values too.
func (m *Method) ResponseJSON(encoded []byte) ([]byte, error) { return m.toJSON(m.Output(), encoded) }

// RequestsJSON shows what AppendRequest made, a message a line.
func (m *Method) RequestsJSON(framed []byte) (text []byte) {
	reader := http2.MessageReader{Limit: len(framed)}
	reader.Feed(framed, func(encoded []byte) bool {
		one, _ := m.toJSON(m.Input(), encoded)
		text = append(append(text, one...), '\n')
		return true
	})
	return text
}

func (m *Method) toJSON(kind protoreflect.MessageDescriptor, encoded []byte) ([]byte, error) {
	message := dynamicpb.NewMessage(kind)
	if err := proto.Unmarshal(encoded, message); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{Resolver: m.types, UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	// protojson varies its spaces on purpose, which would upset a check.
	var steady bytes.Buffer
	if err == nil {
		err = json.Compact(&steady, text)
	}
	return steady.Bytes(), err
}
