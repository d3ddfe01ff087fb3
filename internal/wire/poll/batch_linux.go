package poll

import "syscall"

// MaxBatch is the most transfers that a Batch holds.
const MaxBatch = 64

// Transfer is one receive or send in a Batch.
type Transfer struct {
	// N and Errno are what Socket's Recv or Send would have returned.
	N     int
	Errno syscall.Errno

	buffer []byte
	socket Socket
	opcode uint8
}

// Batch makes several transfers with one system call, through io_uring. Where that is not allowed, it makes a call for
// each, with the same results. It is for one goroutine at a time.
type Batch struct {
	ring      *ring // or nil
	transfers [MaxBatch]Transfer
	count     int
}

// NewBatch returns an empty Batch, which may hold a descriptor until Close.
func NewBatch() *Batch {
	b := new(Batch)
	b.ring, _ = newRing() // The batch works without one.
	return b
}

// Recv adds a receive into p, which must not be empty.
func (b *Batch) Recv(s Socket, p []byte) { b.add(opRecv, s, p) }

// Send adds a send of p.
func (b *Batch) Send(s Socket, p []byte) { b.add(opSend, s, p) }

func (b *Batch) add(opcode uint8, s Socket, p []byte) {
	b.transfers[b.count] = Transfer{buffer: p, socket: s, opcode: opcode}
	b.count++
}

// Run makes the transfers in the order in which they were added, and empties the batch. The results are valid until
// the next Recv or Send.
func (b *Batch) Run() []Transfer {
	transfers := b.transfers[:b.count]
	b.count = 0
	taken := 0
	// For a single transfer, the plain call is quicker.
	if b.ring != nil && len(transfers) > 1 {
		taken = b.ring.run(transfers)
		if taken < len(transfers) {
			b.Close()
		}
	}
	for i := range transfers {
		t := &transfers[i]
		switch {
		case i < taken:
		case t.opcode == opRecv:
			t.N, t.Errno = t.socket.Recv(t.buffer)
		default:
			t.N, t.Errno = t.socket.Send(t.buffer)
		}
		t.buffer = nil
	}
	return transfers
}

// Close releases the descriptor. The batch then makes a system call for each transfer.
func (b *Batch) Close() {
	if b.ring != nil {
		b.ring.close()
		b.ring = nil
	}
}
