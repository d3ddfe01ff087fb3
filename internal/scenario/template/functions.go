package template

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/internal/load"
)

// Functions names what a template may call.
var Functions = strings.Fields("seq int float zipf uuid pick text now stamp user raw number string basic")

func parseValue(words []word, names Names) (p segment, err error) {
	name, arguments := words[0].text, words[1:]
	if !words[0].quoted && slices.Contains(Functions, name) {
		return parseCall(name, arguments, names)
	}
	variable, ofEnvironment := strings.CutPrefix(name, "env.")
	switch {
	case words[0].quoted && len(arguments) == 0:
		return segment{text: name}, nil
	case ofEnvironment && len(arguments) == 0:
		value, err := names.Env(variable)
		return segment{
			fixed:  true,
			source: func(dst []byte, _ *Scope) ([]byte, bool, error) { return append(dst, value...), false, nil },
		}, err
	}
	// A feed's column may have spaces in its name.
	for _, w := range arguments {
		if strings.Contains(name, ".") {
			name += " " + w.text
		}
	}
	slot, err := names.Slot(name)
	if err == nil && len(arguments) > 0 && !strings.Contains(name, ".") {
		err = fmt.Errorf("%s is a variable, and takes nothing after it", name)
	}
	unset := fmt.Errorf("{{%s}} has no value here: the step that sets it did not run", name)
	return segment{slot: &slot, source: func(dst []byte, s *Scope) ([]byte, bool, error) {
		v := &s.Vars[slot]
		if !v.Set {
			return dst, false, unset
		}
		return append(dst, v.Text...), v.Bare, nil
	}}, err
}

func parseCall(name string, arguments []word, names Names) (p segment, err error) {
	var numbers []float64
	for _, w := range arguments {
		if n, err := strconv.ParseFloat(strings.ReplaceAll(w.text, "_", ""), 64); err == nil && math.Abs(n) <= 1<<53 {
			numbers = append(numbers, n)
		}
	}
	takes := func(minArguments, maxArguments int) bool {
		return len(numbers) == len(arguments) && minArguments <= len(numbers) && len(numbers) <= maxArguments
	}
	whole := func(n float64) bool { return n == math.Trunc(n) }
	integer := func(next func(*Scope) int64) segment {
		return segment{source: func(dst []byte, s *Scope) ([]byte, bool, error) {
			return strconv.AppendInt(dst, next(s), 10), true, nil
		}}
	}
	text := func(add func([]byte, *Scope) []byte) segment {
		return segment{source: func(dst []byte, s *Scope) ([]byte, bool, error) { return add(dst, s), false, nil }}
	}
	switch {
	case name == "seq" && takes(0, 2) && !slices.ContainsFunc(numbers, func(n float64) bool { return !whole(n) }) &&
		slices.IsSorted(numbers):
		first, span := int64(append(numbers, 1)[0]), int64(math.MaxInt64)
		if len(numbers) == 2 {
			span = int64(numbers[1]) - first + 1
		}
		var used atomic.Int64
		own := int64(max(names.Share.Count(int(span)), 1))
		return integer(func(*Scope) int64 { return first + names.Share.Nth((used.Add(1)-1)%own)%span }), nil
	case name == "int" && takes(2, 2) && whole(numbers[0]) && whole(numbers[1]) && numbers[0] <= numbers[1]:
		minValue, span := int64(numbers[0]), int64(numbers[1])-int64(numbers[0])+1
		return integer(func(s *Scope) int64 { return minValue + s.Random.Int64N(span) }), nil
	case name == "float" && takes(2, 2) && numbers[0] <= numbers[1]:
		return segment{source: func(dst []byte, s *Scope) ([]byte, bool, error) {
			return strconv.AppendFloat(dst, numbers[0]+s.Random.Float64()*(numbers[1]-numbers[0]),
				'f', 6, 64), true, nil
		}}, nil
	case name == "zipf" && takes(1, 2) && whole(numbers[0]) && numbers[0] >= 1 && append(numbers, 1.1)[1] > 1:
		return integer(zipf{keys: uint64(numbers[0]), skew: min(append(numbers, 1.1)[1], 100)}.draw), nil
	case name == "text" && takes(1, 1) && whole(numbers[0]) && numbers[0] >= 0 && numbers[0] <= load.MaxMessage:
		return text(func(dst []byte, s *Scope) []byte {
			for range int(numbers[0]) {
				dst = append(dst, byte('a'+s.Random.UintN(26)))
			}
			return dst
		}), nil
	case name == "pick" && len(arguments) > 0:
		return segment{source: func(dst []byte, s *Scope) ([]byte, bool, error) {
			w := arguments[s.Random.IntN(len(arguments))]
			return append(dst, w.text...), !w.quoted && isNumber(w.text), nil
		}}, nil
	case name == "uuid" && len(arguments) == 0:
		return text(appendUUID), nil
	case name == "now" && len(arguments) == 0:
		return text(func(dst []byte, _ *Scope) []byte {
			return time.Now().UTC().AppendFormat(dst, "2006-01-02T15:04:05.000Z")
		}), nil
	case name == "now" && len(arguments) == 1 && arguments[0].text == "unix":
		return integer(func(*Scope) int64 { return time.Now().Unix() }), nil
	case name == "stamp" && len(arguments) == 0:
		return text(func(dst []byte, _ *Scope) []byte { return load.AppendStamp(dst) }), nil
	case name == "user" && len(arguments) == 0:
		return integer(func(s *Scope) int64 { return int64(s.User) }), nil
	case (name == "raw" || name == "number" || name == "string") && len(arguments) > 0:
		return parseConversion(name, arguments, names)
	case name == "basic" && len(arguments) == 2:
		return parseBasic(arguments, names)
	}
	return p, errors.New("write " + usages[name])
}

// zipf is a distribution, and in a Scope, the generator of it for that scope's Random.
type zipf struct {
	keys uint64
	skew float64
	*rand.Zipf
}

func (z zipf) draw(s *Scope) int64 {
	i := slices.IndexFunc(s.zipfs, func(other zipf) bool { return other.keys == z.keys && other.skew == z.skew })
	if i < 0 {
		i, s.zipfs = len(s.zipfs), append(s.zipfs, zipf{z.keys, z.skew, rand.NewZipf(s.Random, z.skew, 1, z.keys-1)})
	}
	return 1 + int64(s.zipfs[i].Uint64())
}

var usages = map[string]string{
	"seq": "{{seq}}, {{seq FIRST}} or {{seq FIRST LAST}}", "int": "{{int LEAST MOST}}", "float": "{{float LEAST MOST}}",
	"zipf": "{{zipf KEYS}} or {{zipf KEYS SKEW}}, with a skew above 1", "text": "{{text LENGTH}}, up to 16 MiB", "pick": "{{pick A B C}}",
	"uuid": "{{uuid}}", "now": "{{now}} or {{now unix}}", "stamp": "{{stamp}}", "user": "{{user}}",
	"raw": "{{raw NAME}}", "number": "{{number NAME}}", "string": "{{string NAME}}", "basic": "{{basic USER PASSWORD}}",
}

func isNumber(text string) bool {
	return text != "" && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') && json.Valid([]byte(text))
}

func parseConversion(name string, arguments []word, names Names) (segment, error) {
	p, err := parseValue(arguments, names)
	p.raw = name == "raw"
	if p.source == nil || p.raw {
		return p, err
	}
	inner, notNumber := p.source, fmt.Errorf("{{number %s}} was given something that is no number", arguments[0].text)
	p.source = func(dst []byte, s *Scope) ([]byte, bool, error) {
		filled, _, err := inner(dst, s)
		if err == nil && name == "number" && !isNumber(string(filled[len(dst):])) {
			err = notNumber
		}
		return filled, name == "number", err
	}
	if p.fixed && err == nil {
		_, _, err = p.source(nil, nil)
	}
	return p, err
}

func parseBasic(arguments []word, names Names) (segment, error) {
	user, userErr := parseValue(arguments[:1], names)
	password, passwordErr := parseValue(arguments[1:], names)
	both := Template{user, {text: ":"}, password}
	return segment{fixed: userErr == nil && passwordErr == nil &&
		both.Fixed(), source: func(dst []byte, s *Scope) ([]byte, bool, error) {
		plain, err := both.Append(nil, s)
		return base64.StdEncoding.AppendEncode(append(dst, "Basic "...), plain), false, err
	}}, errors.Join(userErr, passwordErr)
}

func appendUUID(dst []byte, s *Scope) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], s.Random.Uint64())
	binary.BigEndian.PutUint64(id[8:], s.Random.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4
	for _, group := range [][2]int{{0, 4}, {4, 6}, {6, 8}, {8, 10}} {
		dst = append(hex.AppendEncode(dst, id[group[0]:group[1]]), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
