package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	formType      = "Content-Type: application/x-www-form-urlencoded"
	jsonType      = "Content-Type: application/json"
	multipartType = "Content-Type: multipart/form-data; boundary=b0undary"

	guardedMethods = `jwt: {staff: {secret: ` + tokenSecret + `, claims: {sub: X-User}}}
rate_limits: {few: {rate: 2/h}}
routes:
- {match: /, upstream: api}
- {match: 'DELETE /items/{id}', jwt: staff, upstream: api}
- {match: 'PUT /items/{id}', rate_limit: few, upstream: api}
- {match: /users/, jwt: staff, upstream: api}
- {match: POST /users/new, upstream: api}
`
)

// bodiesNaming returns, by Content-Type header, bodies that have so much data and then a _method field.
func bodiesNaming(method string, size int) map[string]string {
	data := strings.Repeat("a", size)
	const part = "--b0undary\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"
	return map[string]string{
		formType:      "data=" + data + "&_method=" + method,
		"Accept: */*": "data=" + data + "&_method=" + method,
		jsonType:      fmt.Sprintf(`{"data": %q, "_method": %q}`, data, method),
		multipartType: fmt.Sprintf(part+part+"--b0undary--\r\n", "data", data, "_method", method),
	}
}

// countWhole answers with the size of the body and the user, and counts the requests that arrive whole.
func countWhole(whole *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		size, err := io.Copy(io.Discard, request.Body)
		if err == nil {
			whole.Add(1)
			fmt.Fprint(w, size, " ", request.Header.Get("X-User"))
		}
	}
}

func (r *rig) postWith(target, body string, headers ...string) answer {
	r.Helper()
	return r.do(r.request("POST", target, strings.NewReader(body), headers...))
}

func TestAMethodInTheBodyBringsItsRoutesGuards(t *testing.T) {
	everyWay(t, func(r *rig) {
		var whole atomic.Int64
		r.run(r.upstream("", r.backend(countWhole(&whole))) + guardedMethods)
		token := "Authorization: Bearer " + tokenOf("ann")
		served := 0
		for _, size := range []int{1, 1 << 20} {
			for kind, body := range bodiesNaming("delete", size) {
				refused := r.postWith("/items/1", body, kind)
				r.same(kind, fmt.Sprint(refused.StatusCode, refused.Header["Www-Authenticate"]), "401 [Bearer]")
				unsized := r.request("POST", "/items/1", io.MultiReader(strings.NewReader(body)), kind)
				r.same(kind+", chunked", r.do(unsized).StatusCode, 401)
				allowed := r.postWith("/items/1", body, kind, token)
				r.same(kind+", with a token", allowed, fmt.Sprint("200 ", len(body), " ann"))
				r.same(kind+", elsewhere", r.postWith("/other", body, kind), fmt.Sprint("200 ", len(body)))
				served += 2
			}
			for kind, body := range bodiesNaming("patch", size) {
				r.same(kind+", unguarded", r.postWith("/items/1", body, kind), fmt.Sprint("200 ", len(body)))
				served++
			}
		}
		r.same("whole requests", whole.Load(), served)
	})
}

func TestTheGuardsOfAMethodInTheBody(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + guardedMethods)
	late := bodiesNaming("PUT", 1<<17)[formType]
	for _, c := range []struct {
		target, body string
		status       int
	}{
		{"/ITEMS/1", "_method=DELETE", 401},
		{"/items//1/", "_method=DELETE", 401},
		{"/items/1?_method%00=DELETE", "", 401},
		{"/users/new", "_method=PATCH", 401},
		{"/users/new", "_method=POST", 200},
		{"/items/1", "_method=PUT&_method=PUT", 200},
		{"/items/1", late, 200},
		{"/items/1", late, 429},
		{"/items/1", "_method=PUT", 429},
		{"/items/1", "name=PUT", 200},
	} {
		r.same(fmt.Sprintf("%s %.30s", c.target, c.body), r.postWith(c.target, c.body, formType).StatusCode, c.status)
	}
}

func TestABodyThatIsCutOffNamesNoUncheckedMethod(t *testing.T) {
	r := plainRig(t)
	began := make(chan bool, 1)
	received := make(chan string, 1)
	r.run(r.upstream("", r.rawBackend(func(_ net.Conn, in *bufio.Reader) {
		request, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		began <- true
		body, _ := io.ReadAll(request.Body)
		received <- string(body)
	})) + guardedMethods)
	c, _ := r.dial("POST /items/1 HTTP/1.1\r\nHost: h\r\nContent-Length: 99\r\n\r\n_method=DELETE")
	<-began
	c.Close()
	r.same("what the backend got", strings.Contains(<-received, "DELETE"), false)
}

func TestAFieldThatArrivesInPiecesIsSentWhole(t *testing.T) {
	everyWay(t, func(r *rig) {
		began := make(chan bool, 1)
		r.run(r.upstream("", r.backend(func(w http.ResponseWriter, request *http.Request) {
			began <- true
			echo(w, request)
		})) + guardedMethods)
		body, writer := io.Pipe()
		go func() {
			defer writer.Close()
			io.WriteString(writer, "a=1&_method=PA")
			<-began
			io.WriteString(writer, "T")
			io.WriteString(writer, "CH&b=2")
		}()
		r.same("the body", r.do(r.request("POST", "/items/1", body, formType)), "200 a=1&_method=PATCH&b=2")
	})
}
