package experiment

import "context"

// Service is the program under test.
type Service interface {
	// IsManaged reports whether brunt starts and stops it. If not, the other methods do nothing.
	IsManaged() bool
	// Start starts a new process, and waits until that answers.
	Start(context.Context) error
	// Stop ends the process, if there is one. Start may follow.
	Stop()
	// Death says how the process ended by itself, and is empty if it has not.
	Death() string
	// NewOutput returns the lines that it has written since the last call. They may hold secrets.
	NewOutput() string
	// Close stops it for good.
	Close()
}

// externalService is one that was running already.
type externalService struct{}

func (externalService) IsManaged() bool             { return false }
func (externalService) Start(context.Context) error { return nil }
func (externalService) Stop()                       {}
func (externalService) Death() string               { return "" }
func (externalService) NewOutput() string           { return "" }
func (externalService) Close()                      {}
