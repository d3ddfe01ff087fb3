package fleet

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func TestAWorkerSaysWhatNATSRefusesIt(t *testing.T) {
	mute := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{">"}}}
	nats := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true,
		Users: []*server.User{{Username: "worker", Password: "w", Permissions: mute}, {Username: "coordinator", Password: "c"}},
	}))
	nats.Start()
	defer nats.Shutdown()
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	said, served := make(chan string, 100), make(chan error)
	w := Worker{Say: func(line string) { said <- line }}
	go func() { served <- w.Serve(ctx, Broker{URL: "nats://worker:w@" + nats.Addr().String()}) }()
	<-said
	coordinator := must(Broker{URL: "nats://coordinator:c@" + nats.Addr().String()}.connect("test"))
	defer coordinator.Close()
	coordinator.PublishRequest(rollCallSubject, "answers", nil)
	select {
	case line := <-said:
		if !strings.Contains(line, "Permissions Violation for Publish") {
			t.Error(line)
		}
	case <-ctx.Done():
		t.Error("the worker said nothing")
	}
	stop()
	<-served
}
