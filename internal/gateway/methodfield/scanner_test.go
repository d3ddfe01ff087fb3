package methodfield

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"
	"testing"
)

const (
	formType      = "application/x-www-form-urlencoded"
	jsonType      = "application/json"
	multipartType = "multipart/form-data; boundary=b"
)

// scanInPieces returns the methods in a body that arrives size bytes at a time.
func scanInPieces(contentType, body string, size int) (methods []string) {
	s := NewScanner([]string{contentType})
	if s == nil {
		return nil
	}
	for piece := range slices.Chunk([]byte(body), size) {
		methods = append(methods, s.Scan(piece, false)...)
	}
	methods = append(methods, s.Scan(nil, true)...)
	slices.Sort(methods)
	return slices.Compact(methods)
}

func part(header, value string) string {
	return "--b\r\n" + header + "\r\n\r\n" + value + "\r\n--b--\r\n"
}

func field(parameters, value string) string {
	return part("Content-Disposition: form-data; "+parameters, value)
}

var examples = []struct{ contentType, body, want string }{
	{formType, "a=1&_method=delete&b=2", "DELETE"},
	{formType, "%5Fmethod=d%65lete", "DELETE"},
	{formType, strings.Repeat("+%20", 99) + ".method%00%zz=PUT", "PUT"},
	{formType, "[[_method]]=PUT&_method=GET", "GET PUT"},
	{formType, "_method=DELETE\x00", Any},
	{formType, "_method=" + strings.Repeat("+", 999) + "PUT", Any},
	{formType, "payment_method=PUT&_methods=PUT&a[_method]=PUT&a=_method=PUT&_method=", ""},
	{"", "_method=PUT", "PUT"},
	{"multipart/mixed", "_method=PUT", "PUT"},
	{"text/plain", "_method=PUT", ""},

	{jsonType, `{"a": "\\", "\u005fmethod" : "p\u0075t"}`, "PUT"},
	{"text/plain; a=+json", `{"_method":"PUT"}`, "PUT"},
	{jsonType, `{"_method":["PUT"]}`, Any},
	{jsonType, `{"a":{"_method":"PUT"},"b":"\",\"_method\":\"PUT","_method":null,"c":"_method"}`, ""},
	{jsonType, `[{"_method":"PUT"}]`, ""},

	{multipartType, field(`name="_method"`, "put"), "PUT"},
	{multipartType, field(`name==_method`, "PUT"), "PUT"},
	{multipartType, field(`NAME='.method'`, "PUT"), "PUT"},
	{multipartType, field(`name="\_me\thod"`, "PUT"), "PUT"},
	{multipartType, field(`name="[_method]"`, "PUT"), "PUT"},
	{multipartType, field("na\r\nme=_met\r\nhod", "PUT"), "PUT"},
	{multipartType, field("name=\"_met\x1b(Bhod\"", "PUT"), "PUT"},
	{multipartType, field("name=_met\x00x\r\nhod", "PUT"), Any},
	{multipartType, part("Content-ID: _method", "PUT"), "PUT"},
	{multipartType, part("\r\nContent-ID: _method", "PUT"), Any},
	{multipartType, "--b\nContent-Disposition: name=_method\n\nPUT\n--b--", Any},
	{multipartType, "--b\r\nContent-Disposition: name=_method\r\n\r\nPUT", Any},
	{"multipart/form-data; xboundary=b; boundary=c", field("name=_method", "PUT"), "PUT"},
	{multipartType, field(`name="f"; filename="_method"`, "\x00&_method=PUT;name=\"_method\"\r\n\r\nPUT"), ""},
	{multipartType, field(`name="a[_method]"`, "PUT") + field(`name="_methods"`, "PUT"), ""},
	{multipartType, "--b\nContent-Disposition: name=f\n\n" + strings.Repeat("\x00\xff", 9999) + "\n--b--", ""},
}

func TestExamples(t *testing.T) {
	for _, e := range examples {
		for _, size := range []int{1, 7, len(e.body)} {
			if got := strings.Join(scanInPieces(e.contentType, e.body, size), " "); got != e.want {
				t.Errorf("%s %.200q in pieces of %d: got %q, want %q", e.contentType, e.body, size, got, e.want)
			}
		}
	}
}

// encodings returns the fields as the standard library writes them, by content type.
func encodings(fields map[string]string) map[string]string {
	form := url.Values{}
	var parts bytes.Buffer
	writer := multipart.NewWriter(&parts)
	writer.SetBoundary("----WebKitFormBoundary7MA4YWxk")
	for name, value := range fields {
		form.Set(name, value)
		writer.WriteField(name, value)
	}
	writer.Close()
	object, _ := json.Marshal(fields)
	return map[string]string{
		formType: form.Encode(), jsonType: string(object), writer.FormDataContentType(): parts.String(),
	}
}

func TestWellFormedBodiesNameOnlyTheirOwnMethod(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"_method", "=", "&", "PUT", `"`, `\`, ":", "{", "}", "\r\n", "--", ";name=", "%", "\x00", "é"}
	for range 2000 {
		fields := map[string]string{}
		for i := range random.IntN(5) {
			var value strings.Builder
			for range random.IntN(40) {
				value.WriteString(words[random.IntN(len(words))])
			}
			fields[fmt.Sprint(i, "_method")] = value.String()
		}
		want := []string{"", "delete", "Patch"}[random.IntN(3)]
		if want != "" {
			fields["_method"] = want
		}
		for contentType, body := range encodings(fields) {
			got := strings.Join(scanInPieces(contentType, body, 1+random.IntN(50)), " ")
			if got != strings.ToUpper(want) {
				t.Fatalf("%s %q: got %q, want %q", contentType, body, got, want)
			}
		}
	}
}

func TestMemoryDoesNotGrowWithTheBody(t *testing.T) {
	for _, e := range examples {
		s := NewScanner([]string{e.contentType})
		if s == nil {
			continue
		}
		s.Scan([]byte(e.body[:len(e.body)/2]), false)
		piece := bytes.Repeat([]byte("a"), 32<<10)
		// AllocsPerRun rounds down, so it is given one long run, after one that lets the buffers fill.
		allocations := testing.AllocsPerRun(1, func() {
			for range 8 {
				s.Scan(piece, false)
			}
		})
		if allocations > 0 || s.Pending() {
			t.Errorf("after %.99q: %v allocations, pending %v", e.body, allocations, s.Pending())
		}
	}
}

// standardValue returns _method as the standard library reads it.
func standardValue(contentType, body string) (value string) {
	switch contentType {
	case formType:
		form, _ := url.ParseQuery(body)
		return form.Get("_method")
	case jsonType:
		var object map[string]any
		json.Unmarshal([]byte(body), &object)
		value, _ = object["_method"].(string)
	case multipartType:
		// No framework that takes _method reads the RFC 2231 form of a name, or decodes a part.
		if strings.Contains(body, "*") || strings.Contains(strings.ToLower(body), "quoted-printable") {
			return ""
		}
		form, err := multipart.NewReader(strings.NewReader(body), "b").ReadForm(1 << 30)
		if err == nil {
			value = url.Values(form.Value).Get("_method")
		}
	}
	return value
}

func FuzzScanner(f *testing.F) {
	for _, e := range examples {
		f.Add(e.contentType, e.body, uint8(3))
	}
	f.Fuzz(func(t *testing.T, contentType, body string, size uint8) {
		whole := scanInPieces(contentType, body, len(body)+1)
		if split := scanInPieces(contentType, body, int(size)+1); !slices.Equal(split, whole) {
			t.Errorf("%q in pieces, but %q whole", split, whole)
		}
		value := standardValue(contentType, body)
		isMethod := value != "" && !strings.ContainsFunc(value, isNotLetter)
		if isMethod && !slices.Contains(whole, strings.ToUpper(value)) && !slices.Contains(whole, Any) {
			t.Errorf("got %q, but the standard library reads %q", whole, value)
		}
	})
}
