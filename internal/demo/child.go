package demo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Start runs a command that calls Serve and ends when its standard input does,
// so that it cannot outlive us however we end. It returns the service's address.
func Start(command *exec.Cmd) (address string, stop func(), err error) {
	parentPipe, inErr := command.StdinPipe()
	output, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return "", nil, err
	}
	if err := command.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		parentPipe.Close()
		command.Process.Kill()
		command.Wait()
	}
	giveUp := time.AfterFunc(30*time.Second, func() { command.Process.Kill() })
	defer giveUp.Stop()
	line, err := bufio.NewReader(io.LimitReader(output, 256)).ReadString('\n')
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("the demo service did not start: %w", err)
	}
	return strings.TrimSpace(line), stop, nil
}

// Listen is the child's side of Start, for a server other than the demo's. It prints
// a free loopback address, and closes the listener when the standard input ends.
func Listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		io.Copy(io.Discard, os.Stdin)
		listener.Close()
	}()
	fmt.Println(listener.Addr())
	return listener, nil
}
