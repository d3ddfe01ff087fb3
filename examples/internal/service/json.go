package service

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"
)

// MaxBody is the most bytes of JSON in a request.
const MaxBody = 64 << 10

// Refusal is an error that the client caused, or that it is to be told of as it is.
type Refusal struct {
	Status int
	Reason string
}

func (r Refusal) Error() string { return r.Reason }

// Invalid is a Refusal with 400.
func Invalid(reason string) Refusal { return Refusal{http.StatusBadRequest, reason} }

// ReadBody returns a request's body, or a Refusal.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, Refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body may have %d bytes at most", limit)}
	} else if err != nil {
		return nil, Invalid("the body did not arrive whole")
	}
	return body, nil
}

// ReadJSON is ReadBody and then ParseJSON.
func ReadJSON[T any](w http.ResponseWriter, r *http.Request) (value T, err error) {
	body, err := ReadBody(w, r, MaxBody)
	if err != nil {
		return value, err
	}
	return ParseJSON[T](body)
}

// ParseJSON takes one value with only known fields. Its error is a Refusal.
func ParseJSON[T any](text []byte) (value T, err error) {
	if !utf8.Valid(text) {
		return value, Invalid("the JSON is not in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return value, Invalid(fmt.Sprintf("%s can't be that %.40s", mismatch.Field, mismatch.Value))
	} else if ok || err == io.EOF {
		return value, Invalid("a JSON object is needed")
	} else if err != nil {
		return value, Invalid(fmt.Sprintf("the JSON is wrong: %.200s", strings.TrimPrefix(err.Error(), "json: ")))
	} else if _, err := decoder.Token(); err != io.EOF {
		return value, Invalid("something follows the JSON")
	}
	return value, nil
}

// Bearer is the token in the value of an Authorization header, or empty.
func Bearer(authorization string) string {
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
