package load_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/scenario"
)

type rpcService struct {
	pb.UnimplementedTestServiceServer
}

func (rpcService) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	if r.ResponseSize < 0 {
		return nil, status.Error(codes.NotFound, "no such size")
	}
	return &pb.SimpleResponse{
		Payload:  &pb.Payload{Body: make([]byte, r.ResponseSize)},
		Username: append(metadata.ValueFromIncomingContext(ctx, "who"), "")[0],
	}, nil
}

func (rpcService) StreamingOutputCall(
	r *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer,
) error {
	for _, each := range r.ResponseParameters {
		stream.Send(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: make([]byte, each.Size)}})
	}
	return nil
}

func (rpcService) StreamingInputCall(stream pb.TestService_StreamingInputCallServer) error {
	var sum int32
	for r, err := stream.Recv(); err == nil; r, err = stream.Recv() {
		sum += int32(len(r.Payload.Body))
	}
	return stream.SendAndClose(&pb.StreamingInputCallResponse{AggregatedPayloadSize: sum})
}

func (rpcService) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	for {
		r, err := stream.Recv()
		if err == io.EOF {
			return nil
		} else if err != nil || r.Payload == nil {
			return status.Error(codes.InvalidArgument, "no payload")
		}
		stream.Send(&pb.StreamingOutputCallResponse{Payload: r.Payload})
	}
}

func (p path) serveGRPC(reflects bool) scenario.Request {
	scheme, options := "grpc://", []grpc.ServerOption{grpc.WaitForHandlers(true)}
	if p.secure {
		var lender *httptest.Server
		p.serve(hello, func(s *httptest.Server) { lender = s })
		scheme, options = "grpcs://", append(options,
			grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: lender.TLS.Certificates})))
	}
	server := grpc.NewServer(options...)
	pb.RegisterTestServiceServer(server, rpcService{})
	if reflects {
		reflection.Register(server)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.Fatal(err)
	}
	go server.Serve(listener)
	p.Cleanup(server.Stop)
	return p.request(scheme + listener.Addr().String())
}

func TestGRPCByReflection(t *testing.T) {
	onEveryPath(t, func(p path) {
		r := p.serveGRPC(true)
		result := p.playOnce(r, `
steps:
  - grpc: grpc.testing.TestService/UnaryCall
    headers: {Who: ada}
    json: {response_size: "{{int 3 3}}"}
    expect: {json: {username: ada}}
    save: {three: payload.body}
  - {grpc: grpc.testing.TestService/UnaryCall, json: {responseSize: -1}, expect: NOT_FOUND}
  - grpc: grpc.testing.TestService/StreamingInputCall
    messages: [{payload: {body: "{{three}}"}}, {payload: {body: "{{text 200000}}"}}]
    expect: {json: {aggregated_payload_size: 150003}}
  - grpc: grpc.testing.TestService/StreamingOutputCall
    json: {response_parameters: [{size: 300000}, {size: 3}]}
    expect: {contains: '"AAAA"'}
  - grpc: grpc.testing.TestService/StreamingOutputCall
    json: {response_parameters: [{size: 3}, {size: 1}]}
    steps: [{receive: true, expect: {json: {payload.body: AAAA}}}, {receive: true, expect: {json: {payload.body: AA==}}}]
  - grpc: grpc.testing.TestService/FullDuplexCall
    steps:
      - {send: {payload: {body: aGk=}}, reply: true, expect: {json: {payload.body: aGk=}}}
      - {send: {payload: {body: Ynll}}, reply: bye, last: true}`)
		p.wantOK(result, 10, 1)
		if result.GRPC[codes.NotFound] != 1 {
			p.Errorf("statuses: %v", result.GRPC)
		}
		for _, steps := range []string{
			`{grpc: grpc.testing.TestService/EmptyCall}`,
			`{grpc: grpc.testing.TestService/FullDuplexCall, steps: [{send: {}, reply: true}]}`,
		} {
			p.wantErrors(p.playOnce(r, "steps: ["+steps+"]"), load.BadStatus, 1)
		}
	})
}

func TestGRPCByProtoFileWithSmallWindows(t *testing.T) {
	onEveryPath(t, func(p path) {
		r, dir := p.serveGRPC(false), p.TempDir()
		os.WriteFile(filepath.Join(dir, "ask.proto"), []byte("\ufeffsyntax = \"proto3\";\r\npackage grpc.testing;\r\nmessage Ask { int32 size = 2; }"), 0o600)
		os.WriteFile(filepath.Join(dir, "service.proto"), []byte(`syntax = "proto3"; package grpc.testing;
			import "ask.proto"; import "google/protobuf/empty.proto";
			service TestService { rpc UnaryCall(Ask) returns (google.protobuf.Empty); }`), 0o600)
		r.Body = []byte(`{"size": 100000}`)
		s := p.script(r, r.URL.String()+"/grpc.testing.TestService/UnaryCall", filepath.Join(dir, "service.proto"))
		result := p.play(s, 1, h2.Options{Streams: 4, StreamWindow: 10_000, ConnectionWindow: 65_535},
			load.Plan{Each: 4, Count: 20})
		p.wantOK(result, 20, 1)
		if result.BodyBytes < 20*100_000 || result.GRPC[codes.OK] != 20 {
			p.Errorf("%d bytes, statuses %v", result.BodyBytes, result.GRPC)
		}
	})
}
