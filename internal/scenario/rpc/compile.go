package rpc

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// These register the files of google/api and google/rpc that services commonly import.
	_ "google.golang.org/genproto/googleapis/api/annotations"
	_ "google.golang.org/genproto/googleapis/api/httpbody"
	_ "google.golang.org/genproto/googleapis/api/visibility"
	_ "google.golang.org/genproto/googleapis/rpc/code"
	_ "google.golang.org/genproto/googleapis/rpc/errdetails"
	_ "google.golang.org/genproto/googleapis/rpc/status"
)

// Opener opens a file that Compile needs.
type Opener func(path string) (io.ReadCloser, error)

// Compile reads .proto files. A file with another extension is a descriptor set, as protoc and buf write. Imports are
// looked for in the sets, in roots, beside each .proto file, and last among Google's common files.
func Compile(ctx context.Context, paths, roots []string, open Opener) (Catalog, error) {
	var names []string
	compiled := map[string]*descriptorpb.FileDescriptorProto{}
	for _, path := range paths {
		if strings.EqualFold(filepath.Ext(path), ".proto") {
			var name string
			name, roots = nameWithin(path, roots)
			names = append(names, name)
			continue
		}
		set, err := readDescriptorSet(path, open)
		if err != nil {
			return Catalog{}, err
		}
		for _, file := range set.File {
			compiled[file.GetName()] = file
			names = append(names, file.GetName())
		}
	}

	fromSets := func(name string) (protocompile.SearchResult, error) {
		if compiled[name] == nil {
			return protocompile.SearchResult{}, protoregistry.NotFound
		}
		return protocompile.SearchResult{Proto: compiled[name]}, nil
	}
	sources := &protocompile.SourceResolver{ImportPaths: roots, Accessor: open}
	resolver := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		found, err := fromSets(name)
		if err != nil {
			found, err = sources.FindFileByPath(name)
		}
		if err != nil && strings.HasPrefix(name, "google/") {
			if builtIn, missing := protoregistry.GlobalFiles.FindFileByPath(name); missing == nil {
				return protocompile.SearchResult{Desc: builtIn}, nil
			}
		}
		return found, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}
	files, err := compiler.Compile(ctx, names...)
	c := Catalog{new(protoregistry.Files)}
	for i := 0; err == nil && i < len(files); i++ {
		err = c.add(files[i])
	}
	return c, err
}

// nameWithin returns a file's name within the first root that has it. If none does, its own folder becomes a root.
func nameWithin(path string, roots []string) (name string, _ []string) {
	for _, root := range roots {
		if within, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(within) {
			return filepath.ToSlash(within), roots
		}
	}
	return filepath.Base(path), append(roots, filepath.Dir(path))
}

func readDescriptorSet(path string, open Opener) (*descriptorpb.FileDescriptorSet, error) {
	const maxSize = 64 << 20
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxSize>>20)
	}
	set := new(descriptorpb.FileDescriptorSet)
	if proto.Unmarshal(data, set) != nil || len(set.File) == 0 {
		return nil, fmt.Errorf("%s is no binary descriptor set, and its name does not end in .proto", path)
	}
	return set, nil
}
