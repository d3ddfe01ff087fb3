package people

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestABoxHoldsAllThatIsNear(t *testing.T) {
	random, near := rand.New(rand.NewPCG(1, 1)), 0
	for range 200_000 {
		a, km := Place{random.Float64()*180 - 90, random.Float64()*360 - 180}, 1+random.IntN(MaxKm)
		b := Place{
			max(-90, min(90, a.Lat+random.NormFloat64()/2)),
			math.Remainder(a.Lon+random.NormFloat64()/2/math.Cos(a.Lat*radians), 360),
		}
		ax, ay, az := a.Point()
		bx, by, bz := b.Point()
		box := a.Around(km)
		if box.LastBand-box.FirstBand >= MaxBands {
			t.Fatalf("%v has too many bands", box)
		} else if (ax-bx)*(ax-bx)+(ay-by)*(ay-by)+(az-bz)*(az-bz) > int64(km*km)*1e6 {
			continue
		}
		near++
		if b.Band() < box.FirstBand || b.Band() > box.LastBand || b.Lon < box.West || b.Lon > box.East {
			t.Fatalf("%v is within %d km of %v, and outside %v", b, km, a, box)
		}
	}
	if near < 10_000 {
		t.Errorf("only %d were near", near)
	}
}

func TestInventedProfilesAreValid(t *testing.T) {
	for _, count := range []int64{1, 1e6, 1e7} {
		for id := int64(1); id <= count; id += 997 {
			if p := Invent(id, count, []string{"a", "b", "c"}); p.Check() != nil {
				t.Fatalf("%+v: %v", p, p.Check())
			}
		}
	}
}
