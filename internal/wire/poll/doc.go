// Package poll wraps Linux's epoll and non-blocking sockets for event loops.
// On other systems it is empty.
//
// Calls that cannot block are raw system calls: telling the Go scheduler about
// each would cost more than everything else a loop does in user space. The
// unsafe pointers are those that such calls need.
package poll
