package script

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/gob"
	"encoding/pem"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"reflect"
	"testing"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
)

// fill gives a value to every exported field beneath v that has none.
func fill(t *testing.T, v reflect.Value) {
	if v.Kind() != reflect.Struct && !v.IsZero() {
		return
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(netip.MustParseAddr("127.0.0.1")))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				fill(t, v.Field(i))
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case kind == reflect.Array:
		fill(t, v.Index(0))
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key)
		fill(t, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.String:
		v.SetString("text")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	default:
		t.Fatalf("an option of type %s can't be sent to a worker", v.Type())
	}
}

func TestEveryOptionReachesAWorker(t *testing.T) {
	server := httptest.NewTLSServer(nil) // for its certificate
	server.Close()
	own := server.TLS.Certificates[0]
	to, _ := url.Parse("http://127.0.0.1:1/a")
	sent := Options{To: to, Authorities: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]})}
	sent.Request.URL = to
	dialing := &sent.Request.Dialing
	dialing.Certificates = []tls.Certificate{{Certificate: own.Certificate, PrivateKey: own.PrivateKey}}
	dialing.Authorities = x509.NewCertPool()
	dialing.Authorities.AppendCertsFromPEM(sent.Authorities)
	fill(t, reflect.ValueOf(&sent).Elem())
	dialing.Socket, dialing.Sources = "", nil

	var packed, unpacked bundle
	var wire bytes.Buffer
	if err := packed.setOptions(sent); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewEncoder(&wire).Encode(packed); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&wire).Decode(&unpacked); err != nil {
		t.Fatal(err)
	}
	got, err := unpacked.options(sent.Request.Body)
	if err != nil {
		t.Fatal(err)
	}

	// A pool and a key have state of their own, which DeepEqual would compare too.
	gotDialing := &got.Request.Dialing
	wantKey, _ := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	gotKey, _ := x509.MarshalPKCS8PrivateKey(gotDialing.Certificates[0].PrivateKey)
	if !dialing.Authorities.Equal(gotDialing.Authorities) || !bytes.Equal(gotKey, wantKey) {
		t.Error("the authorities or the key changed")
	}
	gotDialing.Authorities = dialing.Authorities
	gotDialing.Certificates[0].PrivateKey = own.PrivateKey
	got.given, got.Travels = nil, true
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got\n%+v\nwant\n%+v", got, sent)
	}
}

func TestAWorkerCannotBeToldOfASocket(t *testing.T) {
	var d scenario.Dialing
	err := d.GobDecode([]byte(`{"Socket": "app.sock", "Sources": ["127.0.0.2"], "NoKeepAlive": true}`))
	if err != nil || !reflect.DeepEqual(d, scenario.Dialing{NoKeepAlive: true}) {
		t.Errorf("%+v, %v", d, err)
	}
}

func TestWorkersDivideTheUsers(t *testing.T) {
	text := []byte(base + "users: 4\nmax_users: 10\nnew_sessions: 5%\nsetup: [{post: /login}]\nsteps: [{get: /}]")
	for index, want := range []int64{4, 3, 3} {
		s, err := compile(t.Context(), "a.yaml", text, Options{share: load.Share{Index: index, Of: 3}})
		if err != nil {
			t.Fatal(err)
		}
		if s.users.max != want || s.users.newSessions != 0.05 {
			t.Errorf("worker %d may have %d users, with %v new sessions; want %d", index, s.users.max, s.users.newSessions, want)
		}
	}
}
