package experiment

import (
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestADiagnosisOfLoginsWarns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a process to observe")
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) }))
	defer server.Close()
	for users, want := range map[int]bool{2: false, 10_000: true} {
		setup := Setup{Script: usersWhoLogIn(t, server.URL, users), Connections: 2, Timeout: time.Minute, Sight: Sight{PID: os.Getpid()}, Audience: nobody{}}
		run, err := Run(t.Context(), setup, Shape{Duration: 2 * time.Second})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(strings.Join(run.Warnings, "\n"), "still taking their setup"); got != want || setup.Script.Newcomers() != 0 {
			t.Errorf("with %d users, %d were left in their setup, and it warned of %q", users, setup.Script.Newcomers(), run.Warnings)
		}
	}
}
