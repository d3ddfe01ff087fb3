// Package people is what a profile is, and how far apart two are. It has no I/O.
package people

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

// A profile's limits. Lengths are in characters.
const (
	MinAge, MaxAge  = 18, 120
	MaxKm           = 100
	MaxPhotos       = 6
	maxName, maxBio = 64, 500
)

// Vocabulary is the words that a field may have. A set of them is stored as bits, so a new word goes at the end.
type Vocabulary []string

// The vocabularies.
var (
	Genders   = Vocabulary{"woman", "man", "nonbinary"}
	Interests = Vocabulary(strings.Fields(`art baking birds books camping cars cats chess climbing coffee cooking cycling dancing dogs films fishing
		football games gardening hiking history languages music painting photography running sailing science swimming theatre travel yoga`))
)

// Bits leaves out unknown words.
func (v Vocabulary) Bits(words ...string) (set int64) {
	for _, word := range words {
		if i := slices.Index(v, word); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}

// Words undoes Bits, in the vocabulary's order.
func (v Vocabulary) Words(set int64) []string {
	words := make([]string, 0, bits.OnesCount64(uint64(set)))
	for i, word := range v {
		if set&(1<<i) != 0 {
			words = append(words, word)
		}
	}
	return words
}

func (v Vocabulary) has(words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(v, word) })
}

// Card is what other users see.
type Card struct {
	ID        int64    `json:"id"`
	Name      string   `json:"name"`
	Age       int      `json:"age"`
	Gender    string   `json:"gender"`
	Bio       string   `json:"bio"`
	Interests []string `json:"interests"`
	Photos    []string `json:"photos"`
}

// Preferences say whom a user wants to see, and to be seen by.
type Preferences struct {
	Genders []string `json:"genders"`
	MinAge  int      `json:"min_age"`
	MaxAge  int      `json:"max_age"`
	MaxKm   int      `json:"max_km"`
}

// Profile is what its owner sees.
type Profile struct {
	Card
	Place Place       `json:"place"`
	Seeks Preferences `json:"seeks"`
}

// Check returns a service.Refusal, or nil. It doesn't look at the ID or the photos, which users can't set.
func (p *Profile) Check() error {
	s, reason := p.Seeks, ""
	switch {
	case !IsText(p.Name, maxName) || strings.ContainsAny(p.Name, "\r\n\t"):
		reason = fmt.Sprintf("name is one line of 1 to %d characters", maxName)
	case p.Bio != "" && !IsText(p.Bio, maxBio):
		reason = fmt.Sprintf("bio is text of %d characters at most", maxBio)
	case p.Age < MinAge || p.Age > MaxAge:
		reason = fmt.Sprintf("age is from %d to %d", MinAge, MaxAge)
	case !Genders.has(p.Gender) || len(s.Genders) == 0 || !Genders.has(s.Genders...):
		reason = "gender, and one or more in seeks.genders, are from: " + strings.Join(Genders, ", ")
	case !Interests.has(p.Interests...):
		reason = "interests are from: " + strings.Join(Interests, ", ")
	case p.Place.Lat == 0 || p.Place.Lon == 0 || p.Place.Lat < -90 || p.Place.Lat > 90 || p.Place.Lon < -180 ||
		p.Place.Lon > 180:
		reason = "place has a lat from -90 to 90 and a lon from -180 to 180, neither of them exactly 0"
	case s.MinAge < MinAge || s.MaxAge > MaxAge || s.MinAge > s.MaxAge:
		reason = fmt.Sprintf("seeks.min_age and max_age are a range within %d to %d", MinAge, MaxAge)
	case s.MaxKm < 1 || s.MaxKm > MaxKm:
		reason = fmt.Sprintf("seeks.max_km is from 1 to %d", MaxKm)
	default:
		return nil
	}
	return service.Invalid(reason)
}

// IsText reports whether it is not blank, is not too long, and has no control characters but tabs and line ends.
func IsText(text string, longest int) bool {
	return strings.TrimSpace(text) != "" && utf8.RuneCountInString(text) <= longest &&
		!strings.ContainsFunc(text, func(r rune) bool {
			return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t'
		})
}
