package load_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/load/h2"
	"github.com/brunt-dev/brunt/internal/load/transport"
	"github.com/brunt-dev/brunt/internal/scenario/accesslog"
)

const nginxConfig = `daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log access.log; keepalive_requests 100; http2_max_concurrent_streams %d;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server { listen unix:%s http2; location / { return 200 "hello"; } }
}`

// nginx goes away after every 100 streams. Its own log says what it handled.
func TestHTTP2AgainstNginx(t *testing.T) {
	if _, err := exec.LookPath("nginx"); err != nil {
		t.Skip("nginx is not installed")
	}
	t.Parallel()
	for streams, newPoller := range map[int]func() (transport.Poller, error){
		2: transport.NewPortable, 30: transport.NewNative,
	} {
		p, dir := path{T: t, newPoller: newPoller}, t.TempDir()
		r := p.request("http://app.test")
		r.HTTP2, r.Dialing.Socket = true, filepath.Join(dir, "s")
		os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, streams, r.Dialing.Socket), 0o600)
		nginx := exec.CommandContext(t.Context(), "nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
		nginx.Stderr = t.Output()
		if err := nginx.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			if conn, err := net.Dial("unix", r.Dialing.Socket); err == nil {
				conn.Close()
				break
			}
		}
		result := p.play(p.script(r, `steps: [{post: '/{{seq}}?q="é"', body: hi}]`), 1, h2.Options{}, load.Plan{Users: 40, Count: 1050})
		nginx.Process.Signal(os.Interrupt)
		nginx.Wait()

		log, handled := &accesslog.Log{Path: filepath.Join(dir, "access.log")}, map[string]bool{}
		for e := range log.Entries() {
			handled[e.Target] = true
		}
		p.wantOK(result, 1050, 11)
		if len(handled) != 1050 || log.Requests != 1050 || !handled[`/7?q="%C3%A9"`] {
			t.Errorf("with %d streams, nginx handled %d different requests: %+v", streams, len(handled), log.Counts)
		}
	}
}
