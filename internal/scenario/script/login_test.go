package script_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/experiment"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/script"
)

func (s *service) compile(text string) *script.Script {
	return s.setup(s.write("scenario.yaml", text), 1).Script
}

func (s *service) player(compiled *script.Script) *script.Player {
	player, err := compiled.NewPlayer(s.Context(), script.Sizes{Loops: 2, Connections: 400})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(player.Close)
	return player
}

func (s *service) load(compiled *script.Script, plan load.Plan) *load.Result {
	plan.Timeout = 30 * time.Second
	result, _ := s.player(compiled).Play(s.Context(), plan, script.PlayOptions{}, nil)
	return result
}

func (s *service) playCues(
	compiled *script.Script, allOptions func(*script.Script) []script.PlayOptions,
) (all []script.Exchange) {
	player := s.player(compiled)
	for _, options := range allOptions(compiled) {
		_, exchanges := player.Play(s.Context(), load.Plan{Users: 1, Count: 1, Timeout: 30 * time.Second}, options, nil)
		all = append(all, exchanges...)
	}
	return all
}

// webApp logs in whoever sends the password "right". The parameter "to" names where a redirect goes.
func webApp() http.HandlerFunc {
	var sessions sync.Map
	var logins atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		id := ""
		if cookie, err := r.Cookie("id"); err == nil {
			id = cookie.Value
		}
		_, loggedIn := sessions.Load(id)
		to := r.FormValue("to")
		switch {
		case r.FormValue("password") == "right":
			id = fmt.Sprint(logins.Add(1))
			sessions.Store(id, true)
			http.SetCookie(w, &http.Cookie{Name: "id", Value: id, Path: "/"})
			http.Redirect(w, r, "/home", http.StatusFound)
		case r.URL.Path == "/logout" || r.URL.Path == "/expire":
			time.Sleep(5 * time.Millisecond)
			sessions.Delete(id)
			if to != "" {
				http.Redirect(w, r, to, http.StatusFound)
			}
		case r.URL.Path == "/moved" || !loggedIn && to != "":
			http.Redirect(w, r, to, http.StatusFound)
		case r.URL.Path == "/form":
			io.WriteString(w, `<form><input name="password" type="password"></form>`)
		default:
			d, _ := time.ParseDuration(r.FormValue("sleep"))
			time.Sleep(d)
		}
	}
}

const logIn = "setup: [{post: /login, form: {password: right}}]\n"

func TestAUserWhoIsNotLoggedInFails(t *testing.T) {
	s := serve(t, webApp())
	const wrong = "setup: [{post: /gate, form: {password: wrong}}]\n"
	const back, form, session = "redirected back to the login page", "the login form again", "the session has ended"
	for text, want := range map[string]string{
		"setup: [{post: '/login?to=/login', form: {password: wrong}}]\nsteps: [{get: /}]": back,
		"setup: [{post: /form, form: {password: wrong}}]\nsteps: [{get: /}]":              form,
		"steps: [{post: '/session?to=/signin', form: {password: wrong}}, {get: /}]":       back,
		"steps: [{get: '/a?to=/wp-login.php'}]":                                           "only the redirect would be measured",

		wrong + "steps: [{get: '/a?to=/gate%3Fnext=/a'}]":                            session,
		wrong + "http2: false\ncookies: false\nsteps: [{get: '/a?to=/Login/'}]":      session,
		wrong + "steps: [{post: '/a?to=/users/sign_in'}]":                            session,
		wrong + "steps: [{get: '/a?to=https://id.test/oauth/authorize'}]":            session,
		wrong + "renew: {on: 302}\nsteps: [{get: '/a?to=/login'}]":                   session,
		wrong + "steps: [{get: '/a?to=/login'}, {get: /logout}, {get: /login}]":      session,
		logIn + "steps: [{get: /expire}, {get: '/a?to=/login'}]":                     session,
		logIn + "renew: {on: 302}\nsteps: [{get: /expire}, {get: '/a?to=/login'}]":   "",
		logIn + "steps: [{post: '/moved?to=/orders/1'}, {get: '/moved?to=/plugin'}]": "",
		logIn + "steps: [{get: '/a?to=/login'}, {post: '/logout?to=/login'}]":        "",
		logIn + "steps: [{get: /logout}, {get: '/a?to=/login'}]":                     "",
		wrong + "steps: [{get: '/a?to=/login', expect: 302}]":                        "",

		"setup: [{post: /, form: {password: right}}]\nsteps: [{post: '/moved?to=/'}]": "",
		"steps: [{get: '/a?to=/login'}, {post: /login, form: {password: right}}]":     "",
		"steps: [{post: '/register?to=/login', form: {password: new}}]":               "",
		"steps: [{post: '/users?to=/login', form: {password: new}}]":                  "",
		"steps: [{post: '/login?to=/oauth/authorize', form: {password: other}}]":      "",
	} {
		result := s.load(s.compile(text), load.Plan{Users: 1, Count: 3})
		detail := result.Details[load.Check]
		if want == "" && result.Flows.OK != 3 || want != "" && result.Flows.Failed != 3 ||
			!strings.Contains(detail, want) {
			t.Errorf("%s\nended as %+v with %q; want %q", text, result.Flows, detail, want)
		}
	}
}

func TestAURLThatRedirectsToALoginFails(t *testing.T) {
	s := serve(t, webApp())
	for target, wantFailed := range map[string]uint64{"/a?to=/login": 2, "/{{seq}}?to=/login": 2, "/a?to=/b": 0, "/logout?to=/login": 0} {
		compiled, err := script.FromURL(t.Context(), s.options.To.String()+target, script.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if result := s.load(compiled, load.Plan{Users: 1, Count: 2}); result.Errors[load.Check] != wantFailed {
			t.Errorf("%s: %d failed; want %d", target, result.Errors[load.Check], wantFailed)
		}
	}
}

func TestHowManyUsersLogIn(t *testing.T) {
	// In each, all 200 flows are under way at once.
	const slow, pausing = "steps: [{get: '/a?to=/login&sleep=1s'}]", "steps: [{think: 2s}, {get: '/a?to=/login'}]"
	burst, closed := load.Plan{Rate: 1000, Count: 200}, load.Plan{Users: 200, Count: 200}
	for name, c := range map[string]struct {
		text     string
		plan     load.Plan
		min, max int64
	}{
		"overload":         {"users: 60\n" + slow, burst, 60, 62},
		"default overload": {slow, burst, 50, 52},
		"pauses":           {"users: 60\n" + pausing, load.Plan{Rate: 200, Count: 200}, 200, 200},
		"closed model":     {slow, closed, 200, 200},
		"high maximum":     {"max_users: 1000\n" + slow, burst, 200, 200},
		"low maximum":      {"max_users: 1\n" + slow, closed, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, webApp())
			compiled := s.compile(logIn + c.text)
			result := s.load(compiled, c.plan)
			users := compiled.Users()
			if users < c.min || users > c.max || compiled.Setups() != uint64(users) || s.count("POST /login") != int(users) {
				t.Errorf("%d users, %d setups; want %d to %d", users, compiled.Setups(), c.min, c.max)
			}
			if result.Flows.OK != 200 || compiled.SharedFlows() != uint64(200-users) || compiled.Newcomers() != 0 {
				t.Errorf("%+v, of which %d shared a session", result.Flows, compiled.SharedFlows())
			}
		})
	}
}

func TestNewSessions(t *testing.T) {
	s := serve(t, webApp())
	compiled := s.compile(logIn + "new_sessions: 25%\nsteps: [{get: '/a?to=/login'}]")
	result := s.load(compiled, load.Plan{Users: 1, Count: 800})
	logins := s.count("POST /login")
	if logins < 160 || logins > 240 || compiled.Setups() != uint64(logins) || compiled.Users() != 1 ||
		result.Flows.OK != 800 {
		t.Errorf("%d logins of %d users, and %+v; want about 200 of one", logins, compiled.Users(), result.Flows)
	}
}

func TestALogoutEndsNoSharedSession(t *testing.T) {
	s := serve(t, webApp())
	compiled := s.compile(logIn + `
max_users: 2
flows:
  - steps: [{get: '/a?to=/login&sleep=10ms'}, {parallel: [{get: '/b?to=/login'}, {get: '/c?to=/login'}]}]
  - steps: [{get: '/a?to=/login'}, {get: /logout}]`)
	if result := s.load(compiled, load.Plan{Users: 10, Count: 300}); result.Flows.OK != 300 || compiled.Users() != 2 {
		t.Errorf("%+v with %d users: %q", result.Flows, compiled.Users(), result.Details)
	}
}

func TestADryRunForcesBranches(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/bad") {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	setup := s.setup(s.write("a.yaml", `
steps:
  - get: /
  - if: "{{status}} == 200"
    steps: [{chance: 0.0001%, steps: [{get: /bad/rare}]}]
    else: [{get: /bad/else}]
  - {chance: 0, steps: [{get: /off}]}`), 1)
	exchanges, _ := experiment.DryRun(t.Context(), setup)
	s.want("GET /", "GET /", "GET /bad/else", "GET /", "GET /bad/rare")
	var got []string
	for _, e := range exchanges {
		if e.Error != "" {
			got = append(got, fmt.Sprint(e.Forced, " ", e.Excused))
		}
	}
	if want := "the else of the if on line 4 true, the steps of the chance on line 5 false"; strings.Join(got, ", ") != want {
		t.Errorf("got %q; want %q", got, want)
	}

	s.playCues(s.setup(s.dir+"/a.yaml", 1).Script, (*script.Script).DryRunOptions)
	s.want("GET /")
}

func TestRenewingASharedSessionMixesNoCookiesWithOtherTokens(t *testing.T) {
	var logins atomic.Int64
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			id := fmt.Sprint(logins.Add(1))
			http.SetCookie(w, &http.Cookie{Name: "id", Value: id, Path: "/"})
			fmt.Fprintf(w, `{"csrf": %q}`, id)
			return
		}
		time.Sleep(20 * time.Millisecond)
		if cookie, err := r.Cookie("id"); err != nil || cookie.Value != r.FormValue("csrf") {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	compiled := s.compile("max_users: 2\nrenew: {every: 100ms}\nsetup: [{post: /login, save: {csrf: csrf}}]\n" +
		`steps: [{get: "/?csrf={{csrf}}"}, {get: "/?csrf={{csrf}}"}, {get: "/?csrf={{csrf}}"}]`)
	if r := s.load(compiled, load.Plan{Rate: 200, Count: 150}); r.Flows.OK != 150 || compiled.SharedFlows() == 0 ||
		logins.Load() < 4 {
		t.Errorf("%+v, with %d shared and %d logins", r.Flows, compiled.SharedFlows(), logins.Load())
	}
}

func TestWhatUsersLearnedIsHiddenInALog(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: "crumbs-of-" + r.FormValue("name")})
		fmt.Fprintf(w, `{"token": "ticket/%s", "city": "Marseille"}`, r.FormValue("name"))
	})
	s.write("people.csv", "name,password\nalberta,open sesame\nbernard,swordfish\n")
	compiled := s.compile("users: 2\nfeeds: {people: people.csv}\nsteps: [{get: /}]\n" +
		`setup: [{post: "/?name={{people.name}}&p={{people.password}}", save: {token: token, city: city}}]`)
	s.load(compiled, load.Plan{Users: 2, Count: 4})
	got := compiled.HideSessionSecrets("alberta of Marseille: open+sesame, swordfish, ticket/bernard, crumbs-of-alberta")
	if want := "alberta of Marseille: REDACTED, REDACTED, REDACTED, REDACTED"; got != want {
		t.Errorf("got %q", got)
	}
}
