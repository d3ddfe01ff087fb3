package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/brunt-dev/brunt/internal/wire/http2"
	"github.com/brunt-dev/brunt/internal/wire/message"
	"github.com/brunt-dev/brunt/internal/wire/socket"
)

// maxCheckResponse bounds the body of the response to a gRPC health check.
const maxCheckResponse = 4 << 10

// checkHealth runs the active checks until ctx ends.
func (s *Server) checkHealth(ctx context.Context) {
	u := s.upstream
	ticker := time.NewTicker(u.Health.Every)
	defer ticker.Stop()
	contrary := 0 // the checks in a row that disagreed with the server's state
	for {
		err := s.check(ctx)
		if ctx.Err() != nil {
			return
		}
		if !socket.IsShortage(err) {
			contrary = s.noteCheck(err, contrary)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// noteCheck takes and returns the number of checks in a row that disagreed with the server's state.
func (s *Server) noteCheck(err error, contrary int) int {
	u, down := s.upstream, s.down.Load()
	if err != nil {
		s.portClosed.Store(errors.Is(err, syscall.ECONNREFUSED))
	}
	switch {
	case down == (err != nil):
	case down && contrary+1 >= u.Health.Passes:
		s.startSlowly()
		s.down.Store(false)
		u.deps.Log.Info("server up", "upstream", u.Name, "server", s.Name)
	case !down && contrary+1 >= u.Health.Fails:
		s.down.Store(true)
		u.deps.Log.Warn("server down", "upstream", u.Name, "server", s.Name, "error", err)
	default:
		return contrary + 1
	}
	return 0
}

// check sends a GET, and then a gRPC health check if the server might have refused the GET for not being gRPC.
func (s *Server) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.upstream.Health.Timeout)
	defer cancel()
	var status int
	var answeredInGRPC bool
	request := s.checkRequest("GET", s.upstream.Health.Path)
	err := s.roundTrip(ctx, request, Body{Whole: true}, true, func(response *message.Head, _ Call) {
		status, answeredInGRPC = response.Status, IsGRPC(response.Header)
	})
	if err == nil && status >= 400 {
		err = fmt.Errorf("status %d", status)
	}
	refused := err != nil && status < 500 && !errors.Is(err, ErrUnreached)
	mayBeGRPC := s.speaksH2.Load() && (answeredInGRPC || refused)
	if !mayBeGRPC {
		return err
	}
	isGRPC, verdict := s.checkGRPC(ctx)
	if isGRPC {
		return verdict
	}
	return cmp.Or(err, verdict)
}

func (s *Server) checkRequest(method, target string) *message.Head {
	host := cmp.Or(s.upstream.Host, s.origin.Authority())
	request := &message.Head{Method: method, Target: target, Host: host, Length: message.Unknown}
	request.Header.Add("User-Agent", "brunt-gateway health check")
	return request
}

// checkGRPC asks grpc.health.v1 about the server as a whole, which an empty request stands for.
func (s *Server) checkGRPC(ctx context.Context) (isGRPC bool, verdict error) {
	request := s.checkRequest("POST", "/grpc.health.v1.Health/Check")
	request.Header.Add("Content-Type", "application/grpc")
	request.Chunked, request.TakesTrailers = true, true
	body := Body{Start: http2.AppendMessage(nil, nil), Whole: true}
	err := s.roundTrip(ctx, request, body, true, func(response *message.Head, call Call) {
		isGRPC = response.Status == 200 && IsGRPC(response.Header)
		if isGRPC {
			verdict = readGRPCHealth(response, call)
		}
	})
	return isGRPC, cmp.Or(err, verdict)
}

func readGRPCHealth(response *message.Head, call Call) error {
	var body []byte
	for ended := false; !ended; {
		piece, err := call.Next(true)
		body, ended = append(body, piece...), err == io.EOF
		if err != nil && !ended {
			return err
		}
		if len(body) > maxCheckResponse {
			return errors.New("the gRPC health response is too long")
		}
	}
	code, err := strconv.ParseUint(cmp.Or(call.Trailer().Get("Grpc-Status"), response.Header.Get("Grpc-Status")),
		10, 32)
	if err != nil {
		return errors.New("the gRPC health response has no status")
	}
	switch codes.Code(code) {
	case codes.OK:
		return checkServing(body)
	case codes.Unimplemented, codes.NotFound, codes.Unauthenticated, codes.PermissionDenied:
		return nil // It is alive, and has no more to tell us.
	}
	return fmt.Errorf("gRPC status %s", codes.Code(code))
}

// servingStatuses has the names of a HealthCheckResponse's statuses.
var servingStatuses = map[int32]string{0: "UNKNOWN", 1: "SERVING", 2: "NOT_SERVING", 3: "SERVICE_UNKNOWN"}

func checkServing(body []byte) error {
	// This has the encoding of a HealthCheckResponse, whose own package would link all of grpc-go into the gateway.
	var answer wrapperspb.Int32Value
	var malformed error
	messages := http2.MessageReader{Limit: maxCheckResponse}
	err := messages.Feed(body, func(encoded []byte) bool {
		malformed = proto.Unmarshal(encoded, &answer)
		return false
	})
	if err != nil || malformed != nil {
		return cmp.Or(err, malformed)
	}
	status := cmp.Or(servingStatuses[answer.Value], fmt.Sprint(answer.Value))
	if status != "SERVING" {
		return fmt.Errorf("gRPC health %s", status)
	}
	return nil
}
