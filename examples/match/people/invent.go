package people

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/rand/v2"
)

// A rural density, in profiles for each square kilometre. More profiles cover more land, so a search costs the same.
const density = 0.25

var centres = []Place{{48, 12}, {39, -95}, {30, 105}}

// Invent makes up profile id of count, with three of the photos. The same arguments give the same profile.
func Invent(id, count int64, photos []string) Profile {
	random := rand.New(rand.NewPCG(uint64(id), 0))
	side := math.Sqrt(float64(count)/float64(len(centres))/density) / earthKm / radians
	centre, age := centres[(id-1)/2%int64(len(centres))], MinAge+random.IntN(20)+random.IntN(20)
	p := Profile{
		Card: Card{ID: id, Name: fmt.Sprint("User ", id), Age: age, Gender: Genders[id%2]},
		Place: Place{
			centre.Lat + (random.Float64()-0.5)*side,
			centre.Lon + (random.Float64()-0.5)*side/math.Cos(centre.Lat*radians),
		},
		Seeks: Preferences{
			[]string{Genders[1-id%2]}, max(MinAge, age-5-random.IntN(8)), age + 5 + random.IntN(8),
			15 + random.IntN(21),
		},
	}
	switch random.IntN(20) {
	case 0:
		p.Seeks.Genders = []string{p.Gender}
	case 1:
		p.Gender, p.Seeks.Genders = Genders[2], Genders
	case 2:
		p.Seeks.Genders = Genders
	}
	for range 3 + random.IntN(4) {
		p.Interests = append(p.Interests, Interests[random.IntN(len(Interests))])
	}
	p.Bio = fmt.Sprintf("A made-up profile. Ask me about %s or %s.", p.Interests[0], p.Interests[1])
	for first, i := random.IntN(len(photos)), 0; i < 3; i++ {
		p.Photos = append(p.Photos, photos[(first+i)%len(photos)])
	}
	return p
}

// InventPhoto is an abstract thumbnail, as a JPEG of about 8 kB.
func InventPhoto(seed uint64) []byte {
	random, picture := rand.New(rand.NewPCG(seed, 1)), image.NewRGBA(image.Rect(0, 0, 160, 200))
	hue := random.Uint32()
	for y := range picture.Rect.Dy() {
		for x := range picture.Rect.Dx() {
			grain := random.IntN(32)
			picture.SetRGBA(x, y, color.RGBA{
				uint8(int(hue&63) + x + grain), uint8(int(hue>>8&63) + y/2 + grain), uint8(int(hue>>16&127) + grain),
				255,
			})
		}
	}
	var encoded bytes.Buffer
	jpeg.Encode(&encoded, picture, nil)
	return encoded.Bytes()
}
