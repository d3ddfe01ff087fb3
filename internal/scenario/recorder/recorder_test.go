package recorder

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/scenario/importer"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

// site is a mock whose tokens and ids each belong to one user. A user's password is the name and "-secret".
type site struct {
	*http.ServeMux
	url    string
	mu     sync.Mutex
	owners map[string]string
	lastID int
	// done has the users who reached the journey's end.
	done map[string]bool
}

func newSite(t *testing.T) *site {
	s := &site{ServeMux: http.NewServeMux(), owners: map[string]string{}, done: map[string]bool{}}
	server := httptest.NewServer(http.NewCrossOriginProtection().Handler(s))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// handle answers 403 if the handler reports false.
func (s *site) handle(pattern string, handler func(http.ResponseWriter, *http.Request) bool) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !handler(w, r) {
			w.WriteHeader(http.StatusForbidden)
		}
	})
}

func (s *site) token(owner string) string {
	token := rand.Text() + "+1/="
	s.owners[token] = owner
	return token
}

func (s *site) id(owner string) int {
	s.lastID++
	s.owners[fmt.Sprint(s.lastID)] = owner
	return s.lastID
}

func (s *site) userOf(r *http.Request) string {
	if c, err := r.Cookie("session"); err == nil {
		return s.owners[c.Value]
	}
	return s.owners[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
}

func redirect(w http.ResponseWriter, to string) bool {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
	return true
}

func writeForm(w http.ResponseWriter, action, token string) bool {
	hidden := strings.ReplaceAll(token, "+", "&#x2B;")
	fmt.Fprintf(w, `<html><form method=post action="%s"><input type=hidden name=csrf value="%s"></form>`, html.EscapeString(action), hidden)
	return true
}

// visitor is a browser before a recorder.
type visitor struct {
	*testing.T
	recorder *Recorder
	config   Config
	address  string
	client   *http.Client
	page     *url.URL
	body     string
}

func record(t *testing.T, to string, hosts ...string) *visitor {
	v := &visitor{T: t, config: Config{Hosts: hosts, Say: func(string) {}}}
	v.config.To, _ = url.Parse(to)
	v.recorder = New(v.config)
	server := httptest.NewServer(v.recorder)
	t.Cleanup(server.Close)
	jar, _ := cookiejar.New(nil)
	v.address, v.client = server.URL, &http.Client{Jar: jar}
	v.page, _ = url.Parse(server.URL)
	return v
}

func (v *visitor) send(method, link, body string, headers ...string) {
	v.Helper()
	u, _ := v.page.Parse(link)
	request, _ := http.NewRequest(method, u.String(), strings.NewReader(body))
	if method == http.MethodPost {
		request.Header.Set("Origin", v.page.Scheme+"://"+v.page.Host)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if json.Valid([]byte(body)) {
			request.Header.Set("Content-Type", "application/json")
		}
	}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Set(name, value)
	}
	response, err := v.client.Do(request)
	if err != nil || response.StatusCode >= 300 {
		v.Fatal(method, link, response, err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	v.page, v.body = response.Request.URL, string(content)
}

func (v *visitor) find(pattern string) string {
	return html.UnescapeString(regexp.MustCompile(pattern).FindStringSubmatch(v.body)[1])
}

func (v *visitor) submit(fields string) {
	v.Helper()
	v.send("POST", v.find(`action="(.*?)"`), fields+"&csrf="+url.QueryEscape(v.find(`value="(.*?)"`)))
}

// replay names a feed of 50 users in the recorded scenario, and has them all reach its end.
func (v *visitor) replay(s *site, requests int) {
	v.Helper()
	const users = 50
	var exchanges []importer.Exchange
	// A request is kept just after its response has been sent.
	for start := time.Now(); len(exchanges) < requests &&
		time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		exchanges, _ = v.recorder.Exchanges()
	}
	// This visitor waited for each response, however late the recorder noted its end.
	for i := range exchanges {
		exchanges[i].Ended = exchanges[i].Began
	}
	result, err := importer.Recording(exchanges, importer.Options{Site: v.config.To, Hosts: v.config.Hosts})
	if err != nil || len(exchanges) != requests || strings.Contains(string(result.YAML), "-secret") {
		v.Fatalf("%v, %d requests:\n%s", err, len(exchanges), result.YAML)
	}
	rows := "username,password\n"
	for i := range users {
		rows += fmt.Sprintf("user%d,user%[1]d-secret\n", i)
	}
	file := filepath.Join(v.TempDir(), "journey.yaml")
	text := regexp.MustCompile(`(?m)^  users: .*`).ReplaceAll(result.YAML, []byte("  users: users.csv"))
	os.WriteFile(file, text, 0o600)
	os.WriteFile(filepath.Join(filepath.Dir(file), "users.csv"), []byte(rows), 0o600)
	compiled, err := script.FromFile(v.Context(), file, script.Options{})
	if err != nil {
		v.Fatalf("%v in\n%s", err, text)
	}
	clear(s.done)
	setup := experiment.Setup{
		Script: compiled, Connections: users, Threads: 1, Timeout: time.Minute, NoObserve: true,
		Reporter: report.NewLive(io.Discard),
	}
	run, err := experiment.Run(v.Context(), setup, experiment.Shape{Count: 2 * users})
	if err != nil || run.Flows.OK != 2*users || len(s.done) != users || !strings.Contains(string(text), "setup:") {
		v.Errorf("%v: %d users, %+v, %q in\n%s", err, len(s.done), run.Flows, run.ErrorDetails, text)
	}
}

func TestAFormWithATokenAndARedirect(t *testing.T) {
	s := newSite(t)
	s.handle("GET /login", func(w http.ResponseWriter, _ *http.Request) bool {
		return writeForm(w, s.url+"/login", s.token("visitor"))
	})
	s.handle("POST /login", func(w http.ResponseWriter, r *http.Request) bool {
		user := r.FormValue("username")
		defer delete(s.owners, r.FormValue("csrf"))
		w.Header().Set("Set-Cookie", "session="+s.token(user)+"; Path=/")
		return s.owners[r.FormValue("csrf")] == "visitor" && r.FormValue("password") == user+"-secret" && redirect(w, s.url+"/home")
	})
	s.handle("GET /home", func(http.ResponseWriter, *http.Request) bool { return true })
	s.handle("GET /notes/new", func(w http.ResponseWriter, r *http.Request) bool { return writeForm(w, "/notes", s.token(s.userOf(r))) })
	s.handle("POST /notes", func(w http.ResponseWriter, r *http.Request) bool {
		return s.owners[r.FormValue("csrf")] == s.userOf(r) && redirect(w, fmt.Sprint("notes/", s.id(s.userOf(r))))
	})
	s.handle("GET /notes/{id}", func(w http.ResponseWriter, r *http.Request) bool {
		return writeForm(w, r.URL.Path+"/delete", s.token(s.userOf(r)))
	})
	s.handle("POST /notes/{id}/delete", func(_ http.ResponseWriter, r *http.Request) bool {
		s.done[s.userOf(r)] = true
		return s.owners[r.PathValue("id")] == s.userOf(r) && s.owners[r.FormValue("csrf")] == s.userOf(r)
	})
	v := record(t, s.url)
	v.send("GET", "/login", "")
	v.submit("username=ann&password=ann-secret")
	if !strings.HasPrefix(v.page.String(), v.address) {
		t.Fatalf("the visitor was led away to %s", v.page)
	}
	v.send("GET", "/notes/new", "")
	v.submit("text=hello")
	v.submit("sure=yes")
	v.replay(s, 7)
}

func TestANewItemIsFoundInItsListByItsText(t *testing.T) {
	s := newSite(t)
	s.handle("POST /login", func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Set-Cookie", "session="+s.token(r.FormValue("username")))
		return true
	})
	s.handle("POST /lists", func(w http.ResponseWriter, r *http.Request) bool {
		const item = `<li><b>%s</b><p><a href="/lists/%d/remove">Remove</a>`
		fmt.Fprintf(w, "<html>"+item+item+item, "All", s.id("kept"), r.FormValue("title"), s.id(s.userOf(r)), "Old", s.id("kept"))
		return true
	})
	s.handle("POST /lists/{id}/remove", func(_ http.ResponseWriter, r *http.Request) bool {
		s.done[s.userOf(r)] = true
		return s.owners[r.PathValue("id")] == s.userOf(r)
	})
	v := record(t, s.url)
	v.send("POST", "/login", "username=ann&password=ann-secret")
	v.send("POST", "/lists", "title=News")
	v.send("POST", "/lists/2/remove", "")
	v.replay(s, 3)
}

func TestAJSONTokenAndNewIDs(t *testing.T) {
	s := newSite(t)
	s.handle("POST /api/login", func(w http.ResponseWriter, r *http.Request) bool {
		var login struct{ Username, Password string }
		json.NewDecoder(r.Body).Decode(&login)
		w.Header().Set("Set-Cookie", "XSRF-TOKEN="+url.QueryEscape(s.token(login.Username))+"; Path=/")
		fmt.Fprintf(w, `{"user":{"token":%q,"id":1}}`, s.token(login.Username))
		return login.Password == login.Username+"-secret"
	})
	s.handle("POST /api/articles", func(w http.ResponseWriter, r *http.Request) bool {
		var article struct{ Title string }
		json.NewDecoder(r.Body).Decode(&article)
		slug := strings.ToLower(strings.ReplaceAll(article.Title, " ", "-"))
		if s.owners[slug] != "" || s.owners[r.Header.Get("X-Xsrf-Token")] != s.userOf(r) {
			return false
		}
		s.owners[slug] = s.userOf(r)
		fmt.Fprintf(w, `{"article":{"slug":%q,"likes":1}}`, slug)
		return true
	})
	s.handle("POST /api/articles/{slug}/comments", func(w http.ResponseWriter, r *http.Request) bool {
		fmt.Fprintf(w, `{"comment":{"id":%d}}`, s.id(r.PathValue("slug")))
		return true
	})
	s.handle("DELETE /api/articles/{slug}/comments/{id}", func(_ http.ResponseWriter, r *http.Request) bool {
		s.done[s.userOf(r)] = true
		return s.owners[r.PathValue("id")] == r.PathValue("slug") && s.owners[r.PathValue("slug")] == s.userOf(r) &&
			r.FormValue("page") == "1"
	})
	v := record(t, s.url)
	v.send("POST", "/api/login", `{"username":"ann","password":"ann-secret"}`)
	bearer := "Authorization: Bearer " + v.find(`"token":"(.*?)"`)
	xsrf, _ := url.QueryUnescape(v.client.Jar.Cookies(v.page)[0].Value)
	v.send("POST", "/api/articles", `{"title":"My plan"}`, bearer, "X-XSRF-Token: "+xsrf)
	v.send("POST", "/api/articles/my-plan/comments", `{"body":"Good"}`, bearer)
	v.send("DELETE", "/api/articles/my-plan/comments/1?page=1", "", bearer)
	v.replay(s, 4)
}

func TestAnOAuthCodeFlow(t *testing.T) {
	app, provider := newSite(t), newSite(t)
	app.handle("GET /{$}", func(w http.ResponseWriter, _ *http.Request) bool {
		return redirect(w, provider.url+"/oauth/authorize?client_id=app&state="+url.QueryEscape(app.token("state")))
	})
	provider.handle("GET /oauth/authorize", func(w http.ResponseWriter, r *http.Request) bool {
		return writeForm(w, "/auth?attempt="+url.QueryEscape(provider.token(r.FormValue("state")))+"&tab=b2", provider.token("visitor"))
	})
	provider.handle("POST /auth", func(w http.ResponseWriter, r *http.Request) bool {
		user, state := r.FormValue("username"), provider.owners[r.FormValue("attempt")]
		delete(provider.owners, r.FormValue("attempt"))
		answer := url.Values{"code": {provider.token(user)}, "state": {state}}
		return r.FormValue("password") == user+"-secret" && state != "" && redirect(w, app.url+"/callback?"+answer.Encode())
	})
	app.handle("GET /callback", func(_ http.ResponseWriter, r *http.Request) bool {
		defer delete(app.owners, r.FormValue("state"))
		return app.owners[r.FormValue("state")] == "state"
	})
	provider.handle("POST /token", func(w http.ResponseWriter, r *http.Request) bool {
		user := provider.owners[r.FormValue("code")]
		delete(provider.owners, r.FormValue("code"))
		app.mu.Lock()
		defer app.mu.Unlock()
		return user != "" && json.NewEncoder(w).Encode(map[string]string{"access_token": app.token(user)}) == nil
	})
	app.handle("GET /api/me", func(_ http.ResponseWriter, r *http.Request) bool {
		app.done[app.userOf(r)] = true
		return app.userOf(r) != ""
	})
	v := record(t, app.url, strings.TrimPrefix(provider.url, "http://"))
	v.client.Transport = &http.Transport{Proxy: http.ProxyURL(v.page)}
	v.send("GET", app.url+"/", "")
	v.submit("username=ann&password=ann-secret")
	code := url.QueryEscape(v.page.Query().Get("code"))
	v.page, _ = url.Parse(provider.url)
	v.send("POST", "/token", "grant_type=authorization_code&code="+code)
	v.send("GET", app.url+"/api/me", "", "Authorization: Bearer "+v.find(`"access_token":"(.*?)"`))
	v.replay(app, 6)
}

func TestOnlyNamedHostsAreReached(t *testing.T) {
	s, other := newSite(t), newSite(t)
	reached := func(http.ResponseWriter, *http.Request) { t.Error("a request got through") }
	s.HandleFunc("/", reached)
	other.HandleFunc("/", reached)
	v := record(t, s.url)
	for _, request := range []*http.Request{
		httptest.NewRequest("GET", other.url, nil),
		httptest.NewRequest("CONNECT", strings.TrimPrefix(other.url, "http://"), nil),
		httptest.NewRequest("GET", "/", nil), // for the host example.com
	} {
		w := httptest.NewRecorder()
		v.recorder.ServeHTTP(w, request)
		if w.Code != http.StatusForbidden {
			t.Errorf("%s %s: %d", request.Method, request.URL, w.Code)
		}
	}
}
