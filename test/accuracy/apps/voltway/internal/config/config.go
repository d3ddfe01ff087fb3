// Package config reads the application's settings from the environment.
package config

import (
	"os"
	"strings"
)

// Switches is the set of names listed in FAULTS.
type Switches map[string]bool

// On reports whether the named switch is set.
func (s Switches) On(name string) bool {
	return s[name]
}

// Config holds everything that differs between deployments.
type Config struct {
	Addr        string
	DatabaseURL string
	MySQLDSN    string
	RedisAddr   string
	UpstreamURL string
	Switches    Switches
}

// RoleLimit is the connection limit of the restricted role, or zero if it is not used.
func (c Config) RoleLimit() int {
	switch {
	case c.Switches.On("role-cap"):
		return 3
	case c.Switches.On("role-roomy"):
		return 40
	}
	return 0
}

// Load reads the environment.
func Load() Config {
	switches := Switches{}
	for name := range strings.SplitSeq(os.Getenv("FAULTS"), ",") {
		switches[strings.TrimSpace(name)] = true
	}
	return Config{
		Addr:        os.Getenv("ADDR"),
		DatabaseURL: os.Getenv("DATABASE_URL"),
		MySQLDSN:    os.Getenv("MYSQL_DSN"),
		RedisAddr:   os.Getenv("REDIS_ADDR"),
		UpstreamURL: os.Getenv("UPSTREAM_URL"),
		Switches:    switches,
	}
}
