package rpc

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	pb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
)

const ownService = "grpc.reflection.v1.ServerReflection"

// ownFile is reflection's answer about itself.
func ownFile() []byte {
	file, _ := proto.Marshal(protodesc.ToFileDescriptorProto(pb.File_grpc_reflection_v1_reflection_proto))
	response, _ := proto.Marshal(&pb.ServerReflectionResponse{ValidHost: "a", MessageResponse: &pb.ServerReflectionResponse_FileDescriptorResponse{
		FileDescriptorResponse: &pb.FileDescriptorResponse{FileDescriptorProto: [][]byte{file}},
	}})
	return response
}

func always(response []byte) Call {
	return func(string, []byte) ([]byte, error) { return response, nil }
}

func TestWrongNamesGetTheRightOnes(t *testing.T) {
	catalog, _ := Reflect(always(ownFile()), ownService)
	if _, err := catalog.Method(ownService + "/ServerReflectionInf"); err == nil || !strings.Contains(err.Error(), "did you mean") {
		t.Error(err)
	}
	list, _ := proto.Marshal(&pb.ServerReflectionResponse{MessageResponse: &pb.ServerReflectionResponse_ListServicesResponse{
		ListServicesResponse: &pb.ListServiceResponse{Service: []*pb.ServiceResponse{{Name: "a.B"}, {Name: "c.D"}}},
	}})
	if _, err := Reflect(always(list), "x.Y"); err == nil || !strings.HasSuffix(err.Error(), "it has a.B, c.D") {
		t.Error(err)
	}
}

// checkResponse takes any answer for an error, or for a catalog that can be used.
func checkResponse(t *testing.T, response []byte) (usable bool) {
	catalog, err := Reflect(always(response), ownService)
	if err != nil {
		return false
	}
	method, err := catalog.Method(ownService + "/ServerReflectionInfo")
	if err != nil {
		return false
	}
	if framed, err := method.AppendRequest(nil, []byte("{}")); err == nil && len(framed) != 5 {
		t.Errorf("an empty message is %x", framed)
	}
	return true
}

func TestDamagedReflection(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(10, 10)), ownFile()
	if !checkResponse(t, whole) {
		t.Fatal("the whole reply is of no use")
	}
	for range 500 {
		damaged := slices.Clone(whole)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		checkResponse(t, damaged)
	}
}

func FuzzReflect(f *testing.F) {
	f.Add(ownFile())
	f.Fuzz(func(t *testing.T, response []byte) { checkResponse(t, response) })
}
