package rpc

import (
	"fmt"
	"strings"
	"testing"

	pb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

func TestTheLimitOnFilesCountsEachOnce(t *testing.T) {
	reflect := func(count int) error {
		var files [][]byte
		for i := range count {
			file, _ := proto.Marshal(&descriptorpb.FileDescriptorProto{Name: new(fmt.Sprint(i, ".proto"))})
			files = append(files, file)
		}
		response, _ := proto.Marshal(&pb.ServerReflectionResponse{MessageResponse: &pb.ServerReflectionResponse_FileDescriptorResponse{
			FileDescriptorResponse: &pb.FileDescriptorResponse{FileDescriptorProto: append(files, files[0])},
		}})
		_, err := Reflect(always(response), "a.B")
		return err
	}
	if err := reflect(maxFiles); err != nil {
		t.Error("at the limit:", err)
	}
	if err := reflect(maxFiles + 1); err == nil || !strings.Contains(err.Error(), "limit of 2000 files") {
		t.Error("past it:", err)
	}
}
