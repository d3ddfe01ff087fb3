// Package experiment decides which load to run next, and turns what happened into a stored run.
//
// Every experiment works through four collaborators, which a session holds:
//
//   - The Service is the program under test. brunt may start and stop it, or find it running.
//   - The Generator sends load, from this process or from workers.
//   - The Observer looks inside the service.
//   - The Log keeps the run's record, tells the user how it is going, and knows why the experiment stopped, if it has.
//
// The first three are interfaces, so that whole experiments can be tested on a simulated target and clock. Run, Find,
// Compare and Tune each open a session, run their own plan on it, and finish it. What they decide without a clock is in
// the package search, in stats, and in the racer.
package experiment
