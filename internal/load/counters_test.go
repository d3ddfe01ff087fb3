package load

import (
	"reflect"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/stats"
)

// visitCounters calls visit with each number, flag, text and histogram of a tally, and its path.
func visitCounters(t *testing.T, v reflect.Value, path string, visit func(string, reflect.Value)) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[stats.Histogram]():
		visit(path, v)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			visitCounters(t, v.Field(i), path+"."+v.Type().Field(i).Name, visit)
		}
	case kind == reflect.Array || kind == reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		visitCounters(t, v.Index(0), path+"[first]", visit)
		visitCounters(t, v.Index(v.Len()-1), path+"[last]", visit)
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		visitCounters(t, v.Elem(), path, visit)
	case kind == reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		key, value := reflect.ValueOf(3), reflect.New(v.Type().Elem()).Elem()
		if known := v.MapIndex(key); known.IsValid() {
			value.Set(known)
		}
		visitCounters(t, value, path, visit)
		v.SetMapIndex(key, value)
	default:
		visit(path, v)
	}
}

func TestEveryCounterArrivesAndMerges(t *testing.T) {
	// Of two workers' values, these keep the greater. All other numbers are added.
	isMaximum := map[string]bool{".counters.StreamLimit": true, ".counters.LastStart": true}
	var sent StatsDelta
	want := map[string]any{}
	for _, tally := range []*Tally{&sent.warmup, &sent.measured} {
		n := 0
		visitCounters(t, reflect.ValueOf(tally).Elem(), "", func(path string, v reflect.Value) {
			n++
			switch value := v.Addr().Interface().(type) {
			case *stats.Histogram:
				value.RecordN(time.Millisecond, uint64(n))
				want[path] = uint64(2 * n)
			case *bool:
				*value, want[path] = true, true
			case *string:
				*value, want[path] = path, path
			default:
				v.Set(reflect.ValueOf(n).Convert(v.Type()))
				want[path] = reflect.ValueOf(2 * n).Convert(v.Type()).Interface()
				if isMaximum[path] {
					want[path] = v.Interface()
				}
			}
		})
	}

	merger := NewMerger(Plan{Rate: 1, Duration: time.Second}, make([]WorkerResult, 2))
	for worker := range 2 {
		var received StatsDelta
		if err := received.Decode(sent.Append(nil)); err != nil {
			t.Fatal(err)
		}
		merger.Add(worker, &received)
	}
	check := func(part string, tally *Tally) {
		visitCounters(t, reflect.ValueOf(tally).Elem(), "", func(path string, v reflect.Value) {
			got := v.Interface()
			if histogram, ok := v.Addr().Interface().(*stats.Histogram); ok {
				got = histogram.Count()
			}
			if got != want[path] {
				t.Errorf("%s%s is %v; want %v", part, path, got, want[path])
			}
		})
	}
	check("warmup", &merger.sum.warmup)
	check("total", merger.EndTick().Total)
}
