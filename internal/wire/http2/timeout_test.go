package http2

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestTimeoutsAgreeWithParseDuration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, unit := range [][2]string{{"H", "h"}, {"M", "m"}, {"S", "s"}, {"m", "ms"}, {"u", "us"}, {"n", "ns"}} {
		for range 100 {
			count := random.IntN(1e8) >> random.IntN(27)
			want, err := time.ParseDuration(fmt.Sprint(count, unit[1]))
			if err != nil {
				want = math.MaxInt64
			}
			if got, valid := ParseTimeout(fmt.Sprint(count, unit[0])); !valid || got != want {
				t.Errorf("%d%s is read as %v, %v", count, unit[0], got, valid)
			}
		}
	}
	for _, value := range []string{"", "S", "1", "1s", "-1S", "+1S", "1.5S", "123456789S"} {
		if got, valid := ParseTimeout(value); valid {
			t.Errorf("%q is read as %v", value, got)
		}
	}
}

func FuzzParseTimeout(f *testing.F) {
	f.Add("99999999H")
	f.Fuzz(func(t *testing.T, value string) {
		if got, valid := ParseTimeout(value); got < 0 || !valid && got != 0 {
			t.Errorf("%q is read as %v, %v", value, got, valid)
		}
	})
}
