package feed

import (
	"encoding/binary"

	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// valuesPerBlock weighs a string's header against the walk to a row.
const valuesPerBlock = 16

// Rows has a value for each column that was asked for, row after row. They are
// packed, since a template.Value is larger than most cells.
type Rows struct {
	// A block is a few whole rows. Each value follows a varint: twice its length, plus one if it is bare.
	blocks                 []string
	width, perBlock, count int
}

// Len is how many there are.
func (r *Rows) Len() int { return r.count }

// Bind puts each column of the i-th in its slot of vars. It allocates nothing.
func (r *Rows) Bind(i int, vars []template.Value, slots []int) {
	block := r.blocks[i/r.perBlock]
	for column := -(i % r.perBlock) * r.width; column < r.width; column++ {
		head, from := 0, 0
		for more := true; more; from++ {
			head, more = head|int(block[from]&0x7f)<<(7*from), block[from] > 0x7f
		}
		end := from + head/2
		if column >= 0 {
			vars[slots[column]] = template.Value{Text: block[from:end], Bare: head%2 == 1, Set: true}
		}
		block = block[end:]
	}
}

// writer makes Rows of values in their order.
type writer struct {
	rows   Rows
	block  []byte
	values int
}

func newWriter(width int) *writer {
	return &writer{rows: Rows{width: width, perBlock: max(valuesPerBlock/width, 1)}}
}

func (w *writer) add(value template.Value) {
	head := 2 * uint64(len(value.Text))
	if value.Bare {
		head++
	}
	w.block = append(binary.AppendUvarint(w.block, head), value.Text...)
	w.values++
	if w.values%(w.rows.perBlock*w.rows.width) == 0 {
		w.endBlock()
	}
}

func (w *writer) endBlock() {
	w.rows.blocks, w.block = append(w.rows.blocks, string(w.block)), w.block[:0]
}

func (w *writer) finish() Rows {
	w.endBlock()
	w.rows.count = w.values / w.rows.width
	return w.rows
}
