package rpc

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

const everyKind = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
import "old.proto";
enum Color { NONE = 0; RED = 1; DARK = -2; }
message All {
  string text = 1; bytes data = 2; bool truth = 3; Color color = 4; float single = 5; double wide = 6;
  int32 i32 = 7; int64 i64 = 8; uint32 u32 = 9; uint64 u64 = 10; sint32 s32 = 11; sint64 s64 = 12;
  fixed32 f32 = 13; fixed64 f64 = 14; sfixed32 sf32 = 15; sfixed64 sf64 = 16;
  All inner_one = 17; repeated All inners = 18; repeated string texts = 19; repeated sint32 packed = 20;
  repeated double loose = 21 [packed = false]; optional int32 maybe = 22;
  oneof choice { string left = 23; int32 right = 300; }
  map<string, int32> counts = 25; google.protobuf.Timestamp at = 26; Old old = 27; Strict strict = 28;
}
service S { rpc M(All) returns (All); }`

const oldSyntax = `syntax = "proto2";
message Old { optional int32 i32 = 1 [default = 5]; repeated int32 packed = 2; optional string text = 3; }
message Strict { required int32 i32 = 1; }`

func methodOfEveryKind(t testing.TB) *Method {
	sources := map[string]string{"all.proto": everyKind, "old.proto": oldSyntax}
	resolver := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}).Compile(t.Context(), "all.proto")
	if err != nil {
		t.Fatal(err)
	}
	catalog := Catalog{new(protoregistry.Files)}
	catalog.add(files[0])
	method, err := catalog.Method("S/M")
	if err != nil {
		t.Fatal(err)
	}
	return method
}

// checkEncoder reports whether the encoder took text. If it did, protojson must take it too, for the same message.
func checkEncoder(t *testing.T, m *Method, text string) (isTaken bool) {
	t.Helper()
	_, isTaken = m.encoder.encode(nil, []byte(text))
	if !isTaken {
		return false
	}
	ours, _ := m.AppendRequest([]byte("x"), []byte(text))
	theirs, err := m.appendByProtoJSON([]byte("x"), []byte(text))
	if err != nil {
		t.Fatalf("%s was taken, and protojson says %v", text, err)
	}
	const start = len("x") + 5
	got, want := dynamicpb.NewMessage(m.Input()), dynamicpb.NewMessage(m.Input())
	proto.Unmarshal(theirs[start:], want)
	err = proto.Unmarshal(ours[start:], got)
	if err != nil || !proto.Equal(got, want) || len(ours) != len(theirs) ||
		string(ours[:start]) != string(theirs[:start]) {
		t.Fatalf("%s is %x, and should be %x", text, ours, theirs)
	}
	return true
}

var plainMessages = []string{
	`{}`, ` { "text" : "héllo" , "data":"AAEC" } `, `{"truth":true,"color":"DARK","single":0.1,"wide":-0}`,
	`{"i32":-2147483648,"i64":"-9223372036854775808","u32":4294967295,"u64":"18446744073709551615"}`,
	`{"s32":-1,"s64":-2,"f32":1,"f64":2,"sf32":-3,"sf64":-4}`, `{"text":"","i32":0,"maybe":0,"right":0,"color":"NONE"}`,
	`{"innerOne":{"inner_one":{"text":"` + strings.Repeat("long", 40) + `"}},"inners":[{},{"left":""}]}`,
	`{"texts":["","b"],"packed":[0,-1,300],"loose":[0,1.5],"old":{"i32":0,"packed":[1,2],"text":""}}`,
}

func TestPlainMessagesAreEncodedAsProtoJSONDoesWithNoAllocation(t *testing.T) {
	m, buffer := methodOfEveryKind(t), make([]byte, 0, 1024)
	for _, text := range plainMessages {
		if !checkEncoder(t, m, text) {
			t.Errorf("%s was declined", text)
		}
		bytes := []byte(text)
		if allocations := testing.AllocsPerRun(10, func() { m.AppendRequest(buffer, bytes) }); allocations > 0 {
			t.Errorf("%s takes %v allocations", text, allocations)
		}
	}
}

func randomObject(r *rand.Rand, w io.StringWriter, depth int) {
	names := strings.Fields(`text data truth color single wide i32 i64 u32 u64 s32 s64 f32 f64 sf32 sf64 innerOne inner_one
		inners texts packed loose maybe left right counts at old strict unknown`)
	w.WriteString("{")
	for i := range r.IntN(3) {
		w.WriteString(strings.Repeat(",", min(i, 1)) + `"` + names[r.IntN(len(names))] + `":`)
		randomValue(r, w, depth)
	}
	w.WriteString("}")
}

func randomValue(r *rand.Rand, w io.StringWriter, depth int) {
	scalars := strings.Fields(`0 -0 1 -1 01 1. 1.0 1.5 1e2 "7" "-7" "+7" 2147483648 4294967296 9223372036854775808
		400000000000000000000000000000000000000 true false truer null "" "RED" "red" "QQ==" "QQ" "QR==" "-_-_" "a\n" "NaN"`)
	switch choice := r.IntN(6); {
	case choice == 0 && depth < 3:
		randomObject(r, w, depth+1)
	case choice == 1 && depth < 3:
		w.WriteString("[")
		for i := range r.IntN(3) {
			w.WriteString(strings.Repeat(",", min(i, 1)))
			randomValue(r, w, depth+1)
		}
		w.WriteString("]")
	default:
		w.WriteString(scalars[r.IntN(len(scalars))])
	}
}

func TestTheEncoderNeverDiffersFromProtoJSON(t *testing.T) {
	m, random, taken := methodOfEveryKind(t), rand.New(rand.NewPCG(25, 25)), 0
	for range 100_000 {
		var text strings.Builder
		randomObject(random, &text, 0)
		if checkEncoder(t, m, text.String()) && text.Len() > len("{}") {
			taken++
		}
		damaged := []byte(plainMessages[random.IntN(len(plainMessages))])
		damaged[random.IntN(len(damaged))] = "\",:{}[]0-. e\\\xff\x00"[random.IntN(15)]
		if random.IntN(10) == 0 {
			checkEncoder(t, m, string(damaged))
		}
	}
	if taken < 3000 {
		t.Errorf("only %d messages were compared", taken)
	}
}

func FuzzEncoder(f *testing.F) {
	m := methodOfEveryKind(f)
	for _, text := range plainMessages {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkEncoder(t, m, text) })
}
