package rpc

import (
	"io"
	"io/fs"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

func TestGoogleAPIIsBuiltInForSourcesAndDescriptorSets(t *testing.T) {
	files := map[string]string{"shop.proto": `syntax = "proto3"; package shop;
		import "google/api/annotations.proto"; import "google/api/field_behavior.proto"; import "google/protobuf/empty.proto";
		message Item { string sku = 1 [(google.api.field_behavior) = REQUIRED]; }
		service Shop { rpc Add(Item) returns (google.protobuf.Empty) { option (google.api.http) = { post: "/items" body: "*" }; } }`,
	}
	open := func(path string) (io.ReadCloser, error) {
		if files[path] == "" {
			return nil, fs.ErrNotExist
		}
		return io.NopCloser(strings.NewReader(files[path])), nil
	}
	for _, path := range []string{"shop.proto", "shop.protoset"} {
		catalog, err := Compile(t.Context(), []string{path}, nil, open)
		if err != nil {
			t.Fatal(path, err)
		}
		method, err := catalog.Method("shop.Shop/Add")
		if err != nil {
			t.Fatal(path, err)
		}
		if encoded, err := method.AppendRequest(nil, []byte(`{"sku":"A"}`)); err != nil ||
			!strings.HasSuffix(string(encoded), "\n\x01A") {
			t.Errorf("%s: %q, %v", path, encoded, err)
		}
		set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(method.ParentFile())}}
		encoded, _ := proto.Marshal(set)
		files = map[string]string{"shop.protoset": string(encoded), "notes.txt": "not a set"}
	}
	if _, err := Compile(t.Context(), []string{"notes.txt"}, nil, open); err == nil || !strings.Contains(err.Error(), "no binary descriptor set") {
		t.Error(err)
	}
}
