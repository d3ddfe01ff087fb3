package redact

import (
	"bytes"
	"compress/gzip"
	"io"
	"reflect"
	"strings"
)

// This file is the last line of defense, for what a service itself put into its profiles, the names of its pools and
// its source. It goes by known values alone, and only by those that can't be a word, a number or a function's name.

// distinctive returns the secrets that would not occur in a record by chance.
func (s *Secrets) distinctive() (values []string) {
	const minLength = 8
	isOfNoWord := func(c byte) bool { return !isLetter(c) && strings.IndexByte("_-./ ", c) < 0 }
	for _, value := range s.values {
		if len(value) >= minLength && some(value, isLetter) && some(value, isOfNoWord) {
			values = append(values, value)
		}
	}
	return values
}

// Scrub hides the distinctive secrets in every exported string that a pointer leads to, but for the keys of maps. What
// it points to must have no cycles.
func (s *Secrets) Scrub(pointer any) {
	distinctive := Secrets{s.distinctive()}
	if len(distinctive.values) > 0 {
		distinctive.scrub(reflect.ValueOf(pointer))
	}
}

func (s *Secrets) scrub(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		spans := s.appendKnown(nil, v.String())
		if len(spans) > 0 && v.CanSet() {
			v.SetString(hide(v.String(), spans))
		}
	case reflect.Pointer:
		s.scrub(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				s.scrub(value)
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return
		}
		for i := range v.Len() {
			s.scrub(v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			settable := reflect.New(value.Type()).Elem()
			settable.Set(value)
			s.scrub(settable)
			v.SetMapIndex(key, settable)
		}
	}
}

// maxUnzipped bounds a compressed file that File looks into. It is the most that brunt reads of a profile.
const maxUnzipped = 128 << 20

// File returns a profile or a trace with the distinctive secrets overwritten by as many asterisks, which keeps the
// lengths in it right. It looks inside a file that gzip compressed, and never changes data itself.
func (s *Secrets) File(data []byte) []byte {
	secrets := s.distinctive()
	if len(secrets) == 0 {
		return data
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		masked, _ := mask(data, secrets)
		return masked
	}
	plain, _ := io.ReadAll(io.LimitReader(reader, maxUnzipped)) // the start of a damaged file may have a secret too
	masked, found := mask(plain, secrets)
	if !found {
		return data
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	writer.Write(masked) // a bytes.Buffer can't fail
	writer.Close()
	return zipped.Bytes()
}

func mask(data []byte, secrets []string) (masked []byte, found bool) {
	for _, secret := range secrets {
		if bytes.Contains(data, []byte(secret)) {
			data = bytes.ReplaceAll(data, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
			found = true
		}
	}
	return data, found
}
