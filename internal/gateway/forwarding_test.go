package gateway

import (
	"cmp"
	"net/http"
	"testing"
)

func TestViaIsSentUnlessItCostsCompression(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.runBefore(echo)
		ours := "1.1 brunt"
		if r.h2 {
			ours = "2 brunt"
		}
		const gzip = "Accept-Encoding: gzip"
		r.same("plain", r.get("/").Header["Got-Via"], []string{ours})
		r.same("compressible", r.get("/", gzip).Header["Got-Via"], "[]")
		r.same("proxied already", r.get("/", gzip, "Via: 1.1 cdn").Header["Got-Via"], []string{"1.1 cdn", ours})
	})
}

func TestAStrippedPrefixIsAnnouncedAndRestored(t *testing.T) {
	r := plainRig(t)
	settings := r.upstream("host: inner.test", r.backend(func(w http.ResponseWriter, request *http.Request) {
		obedient(w, request)
		echo(w, request)
	})) + `routes:
- {match: /, upstream: api}
- {match: /prom/, strip_prefix: /prom, upstream: api}
- {match: /v1/orders/, strip_prefix: /v1, upstream: api}
- {match: '/t/{name}/', strip_prefix: '/t/{name}', upstream: api}
- {match: /raw/, strip_prefix: /raw, upstream: api, request_headers: {remove: [X-Forwarded-Prefix]}}
`
	r.run(settings)
	for _, c := range []struct{ target, header, said, want string }{
		{"/prom/", "Location", "/graph?a=/b#c", "/prom/graph?a=/b#c"},
		{"/prom", "Location", "/", "/prom/"},
		{"/prom/", "Location", "/prometheus", "/prom/prometheus"},
		{"/prom/", "Location", "https://shop.test/graph", "https://shop.test/prom/graph"},
		{"/prom/", "Location", "http://inner.test?a", "/prom/?a"},
		{"/prom/", "Location", "/prom/graph", ""},
		{"/prom/", "Location", "graph", ""},
		{"/prom/", "Location", "//login.test/graph", ""},
		{"/prom/", "Location", "https://shop.test:8443/graph", ""},
		{"/prom/", "Content-Location", "/graph", "/prom/graph"},
		{"/v1/orders/", "Location", "/orders/7", "/v1/orders/7"},
		{"/v1/orders/", "Location", "/login", ""},
		{"/t/a,b/", "Location", "/home", "/t/a%2Cb/home"},
		{"/raw/", "Location", "/graph", ""},
		{"/", "Location", "/graph", ""},
		{"/prom/", "Set-Cookie", "path=/a; path=/admin; Secure", "path=/a; path=/prom/admin; Secure"},
		{"/prom/", "Set-Cookie", "s=1; Path=/", ""},
		{"/prom/", "Set-Cookie", "s=1; Path=/prom", ""},
	} {
		got := r.send("GET", c.target, 200, "Say-"+c.header+": "+c.said).Header.Get(c.header)
		r.same(c.target+" "+c.said, got, cmp.Or(c.want, c.said))
	}
	announced := func(target string) []string {
		return r.get(target, "X-Forwarded-Prefix: /outer/").Header["Got-X-Forwarded-Prefix"]
	}
	r.same("from a client", [][]string{announced("/t/a/b?c"), announced("/")}, "[[/t/a] []]")
	r.must(r.reload(settings + "trusted_proxies: [127.0.0.1]"))
	r.same("from a proxy", [][]string{announced("/prom?c"), announced("/")}, "[[/outer/prom] [/outer/]]")
}

func TestNoLetterCaseOrMethodOverrideGetsPastAGuard(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + `jwt: {staff: {secret: 0123456789abcdef}}
routes:
- {match: /, upstream: api}
- {match: /admin/, jwt: staff, upstream: api}
- {match: /admin/help, upstream: api}
- {match: /api/Keys, jwt: staff, upstream: api}
- {match: 'DELETE /items/{id}', jwt: staff, upstream: api}
`)
	for path, status := range map[string]int{
		"/ADMIN/x": 400, "/Admin": 400, "/%41dmin/x": 400, "/adm%C4%B1n/x": 400, "//aDmin;a/x": 400, "/api/keys": 400,
		"/api/%E2%84%AAeys/": 400, "/admin/HELP": 401, "/admin/help": 200, "/api/Keys": 401, "/Items/AbC": 200,
	} {
		r.same(path, r.get(path).StatusCode, status)
	}
	for method, status := range map[string]int{"delete": 400, "PATCH": 200} {
		r.same(method, r.send("POST", "/items/1", 200, "X-HTTP-Method-Override: "+method).StatusCode, status)
	}
}
