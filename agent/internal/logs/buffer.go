package logs

import (
	"slices"
	"sync"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// borrow returns a buffer of n bytes. Buffers grow only as batches do.
func borrow(n int) *[]byte {
	buffer := buffers.Get().(*[]byte)
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return buffer
}

func giveBack(buffer *[]byte) { buffers.Put(buffer) }
