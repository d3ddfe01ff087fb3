package rpc

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/brunt-dev/brunt/internal/wire/http2"
)

// Call sends a framed body to a method's path, and returns the last message of the response.
type Call func(path string, body []byte) ([]byte, error)

// The numbers of fields in grpc/reflection/v1/reflection.proto.
const (
	fileByName, fileBySymbol, listServices = 3, 4, 7
	filesResponse, servicesResponse        = 4, 6
	firstField                             = 1
)

// maxFiles bounds what a server may send us to.
const maxFiles = 2000

// Reflect asks a server for one service, and all that it needs.
func Reflect(call Call, service string) (Catalog, error) {
	ask := func(field protowire.Number, value string) (response []byte, err error) {
		question := http2.AppendMessage(nil,
			protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), value))
		for _, version := range []string{"v1", "v1alpha"} {
			response, err = call("/grpc.reflection."+version+".ServerReflection/ServerReflectionInfo", question)
			if err == nil {
				return response, nil
			}
		}
		return nil, fmt.Errorf("the server's reflection could not be used: %w. If it has none, name the .proto files with --proto", err)
	}
	set := new(descriptorpb.FileDescriptorSet)
	has := func(name string) bool {
		return slices.ContainsFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool {
			return f.GetName() == name
		})
	}
	fetch := func(field protowire.Number, value string) error {
		response, err := ask(field, value)
		for encoded := range fields(response, filesResponse, firstField) {
			file := new(descriptorpb.FileDescriptorProto)
			switch {
			case proto.Unmarshal(encoded, file) != nil:
				return errors.New("the server's reflection gave a damaged file")
			case has(file.GetName()):
			case len(set.File) == maxFiles:
				return fmt.Errorf("the server's reflection gave more than the limit of %d files; name the .proto files with --proto", maxFiles)
			default:
				set.File = append(set.File, file)
			}
		}
		return err
	}
	if err := fetch(fileBySymbol, service); err != nil {
		return Catalog{}, err
	}
	if len(set.File) == 0 {
		response, _ := ask(listServices, "*")
		var known []string
		for name := range fields(response, servicesResponse, firstField, firstField) {
			known = append(known, string(name))
		}
		return Catalog{}, fmt.Errorf("the server has no service %s; it has %s",
			service, strings.Join(known[:min(len(known), 20)], ", "))
	}
	for i := 0; i < len(set.File); i++ {
		for _, name := range set.File[i].Dependency {
			if has(name) {
				continue
			}
			if err := fetch(fileByName, name); err != nil {
				return Catalog{}, err
			}
		}
	}
	// A file of options alone is often missing, and no message needs it.
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(set)
	return Catalog{files}, err
}

// fields yields what lies at a path of field numbers in an encoded message.
func fields(message []byte, path ...protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(path) == 0 {
			yield(message)
			return
		}
		for {
			number, kind, n := protowire.ConsumeField(message)
			if n < 0 {
				return
			}
			if _, _, tag := protowire.ConsumeTag(message); number == path[0] && kind == protowire.BytesType {
				inner, _ := protowire.ConsumeBytes(message[tag:])
				for value := range fields(inner, path[1:]...) {
					if !yield(value) {
						return
					}
				}
			}
			message = message[n:]
		}
	}
}
