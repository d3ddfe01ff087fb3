package gateway

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brunt-dev/brunt/internal/backend"
)

func bearer(method jwt.SigningMethod, key any, id string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{
		"sub": "ann", "iss": "us", "aud": "api", "exp": time.Now().Add(time.Hour).Unix(),
		"org": map[string]any{"id": 12345678901234567},
	}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = id
	return "Authorization: Bearer " + must(token.SignedString(key))
}

func TestTokens(t *testing.T) {
	everyWay(t, func(r *rig) {
		public, private, _ := ed25519.GenerateKey(nil)
		_, stranger, _ := ed25519.GenerateKey(nil)
		file := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(public))})
		r.write("jwt.pem", file)
		r.run(r.upstream("", r.backend(echo)) + "jwt: {users: {keys: jwt.pem, issuer: us, audience: api, claims: {sub: X-User, org.id: X-Org, role: X-Role}}}\nroutes: [{match: /, upstream: api, jwt: users}, {match: /open, upstream: api}]")
		signed := func(changes jwt.MapClaims) string { return bearer(jwt.SigningMethodEdDSA, private, "", changes) }
		for path, want := range map[string]string{"/": "[[ann] [12345678901234567] [] []]", "/open": "[[] [] [] []]"} {
			got := r.get(path, signed(nil), "X-User: root", "X-Role: admin", "X_Role: admin").Header
			r.same(path, [][]string{got["Got-X-User"], got["Got-X-Org"], got["Got-X-Role"], got.Values("Got-X_Role")}, want)
		}
		r.same("a claim with a line break", r.get("/", signed(jwt.MapClaims{"sub": "a\r\nX-Role: admin"})).Header.Get("Got-X-Role"), "")
		for name, headers := range map[string][]string{
			"none": nil, "two": {signed(nil), "Authorization: other"}, "expired": {signed(jwt.MapClaims{"exp": 1})}, "everlasting": {signed(jwt.MapClaims{"exp": nil})},
			"early": {signed(jwt.MapClaims{"nbf": 1 << 32})}, "issuer": {signed(jwt.MapClaims{"iss": "them"})}, "audience": {signed(jwt.MapClaims{"aud": "other"})},
			"another key": {bearer(jwt.SigningMethodEdDSA, stranger, "", nil)}, "the public key as a secret": {bearer(jwt.SigningMethodHS256, file, "", nil)},
			"unsigned": {bearer(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil)},
		} {
			got := r.get("/", headers...)
			r.same(name, []any{got.StatusCode, strings.HasPrefix(got.Header.Get("WWW-Authenticate"), "Bearer")}, "[401 true]")
		}
		brief := signed(jwt.MapClaims{"exp": time.Now().Add(2 * time.Second).Unix()})
		r.eventually("a token that is remembered expires", func() bool { return r.get("/", brief).StatusCode == 401 })
	}, http1Back)
}

// newJWK returns a JWK with any more members, and the header of a token that its key signed.
func newJWK(id, more string) (jwk, authorization string) {
	public, private, _ := ed25519.GenerateKey(nil)
	x := base64.RawURLEncoding.EncodeToString(public)
	jwk = fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q%s}`, id, x, more)
	return jwk, bearer(jwt.SigningMethodEdDSA, private, id, nil)
}

func TestAJWKSThroughRotationAndOutage(t *testing.T) {
	r := plainRig(t)
	var published atomic.Value
	publish := func(keys ...string) { published.Store(`{"keys":[` + strings.Join(keys, ",") + `]}`) }
	publish()
	jwks := r.backend(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, published.Load().(string)) })
	upstreams := r.upstream("", r.backend(echo))
	file := func(more string) string {
		return upstreams + "jwt: {users: {jwks: '" + jwks + "'" + more + "}}\nroutes: [{match: /, upstream: api, jwt: users}]"
	}
	r.run(file(""))
	firstKey, first := newJWK("1", `,"x5t":"3F2A9C"`)
	r.same("with no keys yet", r.get("/", first).StatusCode, 503)

	encryptionKey, byEncryptionKey := newJWK("e", `,"use":"enc"`)
	publish(`{"kty":"novel"}`, encryptionKey, firstKey)
	r.same("beside odd keys", r.get("/", first).StatusCode, 200)
	r.same("a key for encryption", r.get("/", byEncryptionKey).StatusCode, 401)

	secondKey, second := newJWK("2", "")
	publish(firstKey, secondKey)
	r.same("a new key", r.get("/", second).StatusCode, 200)

	publish(encryptionKey)
	r.must(r.reload(file(", leeway: 1s")))
	r.same("a stranger in an outage", r.get("/", byEncryptionKey).StatusCode, 401)
	r.same("after a reload in an outage", r.get("/", second).StatusCode, 200)
}

const tokenSecret = "0123456789abcdef"

func tokenOf(name string) string {
	header := bearer(jwt.SigningMethodHS256, []byte(tokenSecret), "", jwt.MapClaims{"sub": name})
	return strings.TrimPrefix(header, "Authorization: Bearer ")
}

const tokenSources = "token_from: ['header:Authorization', 'header:X-Id', 'cookie:session', 'query:t']"

func TestTokensInOtherPlaces(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.backend(echo)) + `access_log: stdout
jwt:
  users: {secret: ` + tokenSecret + `, claims: {sub: X-User}, ` + tokenSources + `}
  usual: {secret: ` + tokenSecret + `}
routes: [{match: /, upstream: api, jwt: users}, {match: /usual, upstream: api, jwt: usual}]`)
		ann, bob := tokenOf("ann"), tokenOf("bob")
		for _, c := range []struct {
			target  string
			headers []string
			want    string
		}{
			{"/", []string{"X-Id: " + ann}, "200 ann"},
			{"/", []string{"X-Id: Bearer " + ann}, "200 ann"},
			{"/", []string{"Cookie: a=1; session=" + ann, "Authorization: Basic YTpi"}, "200 ann"},
			{"/?a=1&t=" + ann, nil, "200 ann"},
			{"/?%74=" + strings.ReplaceAll(ann, ".", "%2E"), nil, "200 ann"},
			{"/?t=" + bob, []string{"Authorization: Bearer " + ann}, "200 ann"},
			{"/?t=opensesame", []string{"Authorization: Bearer " + ann}, "401 "},
			{"/?t=" + ann + "&t=" + bob, nil, "401 "},
			{"/", []string{"Cookie: session=" + ann + "; session=" + bob}, "401 "},
			{"/", []string{"Cookie: other=" + ann}, "401 "},
			{"/usual?t=" + ann, []string{"Cookie: session=" + ann, "X-Id: " + ann}, "401 "},
		} {
			got := r.get(c.target, c.headers...)
			r.same(fmt.Sprint(c.target, c.headers), fmt.Sprint(got.StatusCode, " ", got.Header.Get("Got-X-User")), c.want)
		}
		r.client.CloseIdleConnections()
		r.drain()
		logged := r.log.String()
		r.same("the log has the request", strings.Contains(logged, "/?a=1&t=REDACTED"), true)
		for _, secret := range append(strings.Split(ann, "."), "opensesame") {
			r.same("the log has "+secret, strings.Contains(logged, secret), false)
		}
	}, http1Back)
}

func TestATokenInAnyPlaceIdentifiesTheCallerOfAStaleResponse(t *testing.T) {
	r := plainRig(t)
	var down atomic.Bool
	r.run(r.upstream("breaker: false", r.backend(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})) + "jwt: {users: {secret: " + tokenSecret + ", " + tokenSources + `}}
routes: [{match: /, upstream: api, jwt: users, degrade: {stale: 1m}}]`)
	ann, bob := tokenOf("ann"), tokenOf("bob")
	for place, get := range map[string]func(token string) answer{
		"header": func(token string) answer { return r.get("/", "X-Id: "+token) },
		"cookie": func(token string) answer { return r.get("/", "Cookie: session="+token) },
		"query":  func(token string) answer { return r.get("/?t=" + token) },
	} {
		r.eventually("the owner gets it, by "+place, func() bool {
			down.Store(false)
			get(ann)
			down.Store(true)
			return get(ann).Header.Get("Brunt-Degraded") == "stale"
		})
		r.same("another user, by "+place, get(bob).Header.Get("Brunt-Degraded"), "")
	}
}

func (r *rig) allowed(count int, target string, headers ...string) (allowed int) {
	for range count {
		if got := r.get(target, headers...); got.StatusCode == 200 {
			allowed++
		} else if got.StatusCode != 429 || got.Header.Get("Retry-After") == "" {
			r.Errorf("%s was refused with %v, %v", target, got, got.Header)
		}
	}
	return allowed
}

func TestRateLimits(t *testing.T) {
	everyWay(t, func(r *rig) {
		const secret = "0123456789abcdef"
		config := r.upstream("", r.backend(echo)) + "jwt: {users: {secret: " + secret + `}}
rate_limits: {a: {rate: 3/h}, h: {rate: 1/h, burst: 2, by: 'header:Key'}, c: {rate: 4/h, by: 'claim:sub'}}
routes: [{match: /a, upstream: api, rate_limit: a}, {match: /h, upstream: api, rate_limit: h}, {match: /c, upstream: api, rate_limit: c, jwt: users}]`
		r.run(config)
		as := func(name, id string) string {
			return bearer(jwt.SigningMethodHS256, []byte(secret), id, jwt.MapClaims{"sub": name})
		}
		r.same("by address", []int{r.allowed(5, "/a"), r.allowed(1, "/a", "X-Forwarded-For: 1.1.1.1")}, "[3 0]")
		r.same("by header", []int{
			r.allowed(5, "/h", "Key: 127.0.0.1"), r.allowed(5, "/h", "Key: b"), r.allowed(5, "/h"),
			r.get("/h", "Key: new", "Key: b").StatusCode,
		}, "[2 2 2 400]")
		r.same("by claim", []int{r.allowed(5, "/c", as("ann", "1")), r.allowed(5, "/c", as("ann", "2")), r.allowed(5, "/c", as("bob", "1"))}, "[4 0 4]")
		r.must(r.reload(config))
		r.same("after a reload", r.allowed(1, "/a"), 0)
	}, http1Back)
}

func TestReplicasShareARateLimitUntilRedisIsDown(t *testing.T) {
	a, b, store := plainRig(t), newRig(t, ways[0]), backend.For(t)(backend.Redis())
	for _, r := range []*rig{a, b} {
		r.run(r.upstream("", r.backend(echo)) + redisAt(store) + "rate_limits: {each: {rate: 5/h, by: 'header:User'}}\nroutes: [{match: /, upstream: api, rate_limit: each}]")
	}
	users := 0
	both := func() int {
		users++
		return a.allowed(4, "/", user(users)) + b.allowed(8, "/", user(users))
	}
	a.eventually("they count together", func() bool { return both() == 5 })
	store.Stop()
	a.same("each counts alone", both(), 4+5)
	a.must(store.Start())
	a.eventually("they count together again", func() bool { return both() == 5 })
}

func TestSizeLimits(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.backend(echo)) + oneRoute + "limits: {max_header: 4KiB, max_body: 100000}")
		body := strings.Repeat("a", 100_001)
		r.same("sized", []int{r.post("/", body).StatusCode, r.post("/", body[1:]).StatusCode}, "[413 200]")
		r.same("chunked", r.do(r.request("POST", "/", io.MultiReader(strings.NewReader(body)))).StatusCode, 413)
		if response, err := r.client.Do(r.request("GET", "/", nil, "A: "+
			body[:5000])); err == nil && response.StatusCode != 431 || err != nil && !r.h2 {
			r.Errorf("a long header: %v, %v", response, err)
		} else if err == nil {
			response.Body.Close()
		}
	})
}

func TestSlowClientsAreCutOff(t *testing.T) {
	everyWay(t, func(r *rig) {
		r.run(r.upstream("", r.backend(func(w http.ResponseWriter, request *http.Request) {
			_, err := io.Copy(io.Discard, request.Body)
			for piece := make([]byte, 64<<10); err == nil && request.URL.Path == "/endless"; {
				_, err = w.Write(piece)
			}
		})) + oneRoute + "limits: {header_timeout: 1s, client_timeout: 500ms, idle_timeout: 500ms}")
		body, upload := io.Pipe()
		defer upload.Close()
		go io.WriteString(upload, "a")
		r.same("a stalled body", r.do(r.request("POST", "/", body)).StatusCode, 408)
		r.open(r.request("GET", "/endless", nil))
		r.await(`problems_total{problem="slow_client"}`, 2)
		if !r.h2 {
			r.same("a stalled head", r.converse("GET / HT")[:12], "HTTP/1.1 408")
			r.same("an idle connection", r.converse("GET / HTTP/1.1\r\nHost: h\r\n\r\n")[:12], "HTTP/1.1 200")
		}
		r.dial("")
		r.await("connections", 0)
	})
}

func TestConnectionsAreBounded(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(echo)) + oneRoute + "limits: {max_connections: 1}")
	held, _ := r.dial("")
	r.await("connections", 1)
	r.same("one too many", r.converse("")[:12], "HTTP/1.1 503")
	held.Close()
	r.await("connections", 0)
	r.same("later", r.get("/"), 200)
}

func TestALimitNamedTwiceChargesOnce(t *testing.T) {
	r := plainRig(t)
	r.run(r.upstream("", r.backend(says("ok"))) + "rate_limits: {a: {rate: 2/h, burst: 2}}\nroutes: [{match: /, upstream: api, rate_limit: [a, a]}]")
	for _, want := range []int{200, 200, 429} {
		r.same("status", r.get("/").StatusCode, want)
	}
}
