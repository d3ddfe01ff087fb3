package gateway

import (
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestCommandLine(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }

// spawn runs the real command, after a line of shell.
func (r *rig) spawn(first, file string) *exec.Cmd {
	command := exec.CommandContext(r.Context(), "sh", "-c", first+`; exec brunt-gateway --config "$0"`, file)
	command.Stderr = &r.log
	r.must(command.Start())
	r.Cleanup(func() { command.Wait() })
	r.eventually("it listens", func() bool {
		found := regexp.MustCompile(`listening address=(\S+) `).FindStringSubmatch(r.log.String())
		if found != nil {
			r.address = found[1]
		}
		return found != nil
	})
	return command
}

func TestSignals(t *testing.T) {
	r := plainRig(t)
	config := func(text string) string {
		return r.write("gateway.yaml", []byte("listen: 127.0.0.1:0\n"+r.upstream("", r.backend(says(text)))+oneRoute))
	}
	command := r.spawn("true", config("old"))
	config("new")
	r.same("before", r.get("/"), "200 old")
	command.Process.Signal(syscall.SIGHUP)
	r.eventually("it reloads", func() bool { return r.get("/").body == "new" })
	command.Process.Signal(syscall.SIGTERM)
	r.must(command.Wait())
}

func TestItRecoversFromHavingNoDescriptors(t *testing.T) {
	r := plainRig(t)
	r.spawn("ulimit -n 64", r.write("gateway.yaml", []byte("listen: 127.0.0.1:0\nlimits: {max_connections: 1000}\n"+r.upstream("", r.backend(says("ok")))+oneRoute)))
	var conns []net.Conn
	for range 100 {
		c, _ := r.dial("")
		conns = append(conns, c)
	}
	r.eventually("it runs out", func() bool { return strings.Contains(r.log.String(), "out of descriptors") })
	for _, c := range conns {
		c.Close()
	}
	r.eventually("it serves", func() bool { return r.get("/").body == "ok" })
}

func TestManyProcessorsLeaveDescriptorsForConnections(t *testing.T) {
	r := plainRig(t)
	config := "listen: 127.0.0.1:0\n" + r.upstream("", r.backend(says("ok"))) + oneRoute
	r.spawn("ulimit -n 256 && export GOMAXPROCS=192", r.write("gateway.yaml", []byte(config)))
	for range 200 {
		r.dial("")
	}
	r.same("response", r.get("/"), "200 ok")
}

func TestTwoCanShareAPort(t *testing.T) {
	a, b := plainRig(t), newRig(t, ways[0])
	config := func(r *rig, address, name string) string {
		return r.write("gateway.yaml", []byte("listen: {address: '"+address+"', reuse_port: true}\n"+r.upstream("", r.backend(says(name)))+oneRoute))
	}
	a.spawn("true", config(a, "127.0.0.1:0", "a"))
	b.spawn("true", config(b, a.address, "b"))
	for _, name := range []string{"a", "b"} {
		a.eventually(name+" answers", func() bool { return strings.HasSuffix(a.converse("GET / HTTP/1.0\r\nHost: h\r\n\r\n"), "\n"+name) })
	}
}

func TestAShadowWithNoDescriptorIsSkipped(t *testing.T) {
	r := plainRig(t)
	arrived, answer := make(chan bool), make(chan bool)
	primary := r.backend(func(w http.ResponseWriter, request *http.Request) {
		close(arrived)
		<-answer
		w.(http.Flusher).Flush()
		<-request.Context().Done() // so its descriptor stays taken
	})
	r.spawn("ulimit -n 64", r.write("gateway.yaml", []byte("listen: 127.0.0.1:0\nadmin: '0'\nlimits: {max_connections: 1000}\n"+
		r.upstream("", primary)+"  canary: {servers: ["+r.backend(says("ok"))+"]}\n"+shadowedRoute)))
	r.eventually("the admin pages listen", func() bool {
		found := regexp.MustCompile(`"status page" url=http://(\S+)/`).FindStringSubmatch(r.log.String())
		if found != nil {
			r.admin = found[1]
		}
		return found != nil
	})
	r.shadows("skipped") // while there is a descriptor for the connection
	r.dial("GET / HTTP/1.1\r\nHost: h\r\n\r\n")
	<-arrived
	for range 100 {
		r.dial("")
	}
	r.eventually("it runs out", func() bool { return strings.Contains(r.log.String(), "out of descriptors") })
	close(answer)
	r.eventually("the shadow ends", func() bool { return r.shadows("skipped")+r.shadows("failed")+r.shadows("same") > 0 })
	r.same("failed", r.shadows("failed"), 0)
	r.same("ejected", strings.Contains(r.log.String(), "ejected"), false)
}
