package gateway

import (
	"cmp"
	"fmt"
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
}

func TestAnOverridingMethodBringsItsRoutesGuards(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + `jwt: {staff: {secret: ` + tokenSecret + `}}
rate_limits: {few: {rate: 100/h}}
routes:
- {match: /, upstream: api}
- {match: 'DELETE /items/{id}', jwt: staff, upstream: api}
- {match: /users/, jwt: staff, upstream: api}
- {match: POST /users/new, upstream: api}
- {match: POST /users/login, rate_limit: few, upstream: api}
`)
	const override, other = "X-HTTP-Method-Override: ", "Accept: */*"
	for _, c := range []struct{ target, header, withoutAndWithToken string }{
		{"/items/1", override + "delete", "401 200"},
		{"/items/1", override + "PATCH", "200 200"},
		{"/items/1?_method=DELETE", other, "401 200"},
		{"/items/1?a=1&%5Fmethod=d%65lete&b", other, "401 200"},
		{"/items/1?_method=PUT;+.METHOD[]=DELETE", other, "401 200"},
		{"/items/1?payment_method=DELETE&_methods=DELETE&_method=", other, "200 200"},
		{"/ITEMS/1?_method=DELETE", other, "400 400"},
		{"/users/new", override + "PUT", "401 200"},
		{"/users/new?_method=patch", other, "401 200"},
		{"/users/new?_method=post", other, "200 200"},
		{"/users/login?_method=PUT", other, "400 400"},
	} {
		without := r.send("POST", c.target, 200, c.header)
		with := r.send("POST", c.target, 200, c.header, "Authorization: Bearer "+tokenOf("ann"))
		r.same(c.target+" "+c.header, fmt.Sprint(without.StatusCode, with.StatusCode), c.withoutAndWithToken)
	}
}

func TestARateLimitByPathCountsItsSpellingsTogether(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + `rate_limits: {each: {rate: 2/h, by: path}}
routes: [{match: /, rate_limit: each, upstream: api}]`)
	r.same("the first", r.allowed(3, "/report"), 2)
	for _, path := range []string{"/Report", "/REPORT/", "/report/", "/%52eport"} {
		r.same(path, r.allowed(1, path), 0)
	}
	r.same("another path", r.allowed(3, "/reports"), 2)
}

func TestAPrefixIsRestoredInARefreshAndAfterADefaultPort(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(obedient)) + "routes: [{match: /prom/, strip_prefix: /prom, upstream: api}]")
	for _, c := range []struct{ name, said, want string }{
		{"Refresh", "0; url=/graph?a=b", "0; url=/prom/graph?a=b"},
		{"Refresh", "0;URL='/graph'", "0;URL='/prom/graph'"},
		{"Refresh", "0; url=http://elsewhere.test/", "0; url=http://elsewhere.test/"},
		{"Refresh", "5", "5"},
		{"Location", "http://shop.test:80/graph", "http://shop.test:80/prom/graph"},
		{"Location", "https://shop.test:443/graph", "https://shop.test:443/prom/graph"},
		{"Location", "http://shop.test:8080/graph", "http://shop.test:8080/graph"},
	} {
		r.same(c.said, r.send("GET", "/prom/", 200, "Say-"+c.name+": "+c.said).Header.Get(c.name), c.want)
	}
}
