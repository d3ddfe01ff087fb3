package people

import "math"

const (
	earthKm     = 6371
	radians     = math.Pi / 180
	bandDegrees = 0.2
	// MaxBands is the most that a circle of MaxKm touches.
	MaxBands = 11
)

// Regions are the parts of the world that may each have a cache of their own.
var Regions = []string{"europe", "americas", "asia"}

// Place is in degrees.
type Place struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

// Region is one of Regions.
func (p Place) Region() string {
	switch {
	case p.Lon < -30:
		return "americas"
	case p.Lon < 60:
		return "europe"
	}
	return "asia"
}

// Point is in whole metres from the Earth's centre. So every database gets the same distances, with no trigonometry.
// At MaxKm a straight line is only a metre shorter than the way along the ground.
func (p Place) Point() (x, y, z int64) {
	sinLat, cosLat := math.Sincos(p.Lat * radians)
	sinLon, cosLon := math.Sincos(p.Lon * radians)
	return int64(1000 * earthKm * cosLat * cosLon), int64(1000 * earthKm * cosLat * sinLon), int64(1000 * earthKm * sinLat)
}

// Band is the strip of latitude by which profiles are indexed.
func (p Place) Band() int64 { return int64(math.Floor(p.Lat / bandDegrees)) }

// Box holds every place within some distance, and more.
type Box struct {
	FirstBand, LastBand int64
	West, East          float64
}

// Around is a Box. Near a pole or the date line it goes all the way round.
func (p Place) Around(km int) Box {
	angle := (float64(km) + 0.01) / earthKm
	box := Box{Place{Lat: p.Lat - angle/radians}.Band(), Place{Lat: p.Lat + angle/radians}.Band(), -180, 180}
	if width := math.Asin(math.Sin(angle)/math.Cos(p.Lat*radians)) / radians; math.Abs(p.Lon)+width < 180 { // not if it is NaN
		box.West, box.East = p.Lon-width, p.Lon+width
	}
	return box
}
