// Package spool keeps many records in little memory, for the commands whose input
// and output grow with the size of a cluster. Manifests and results repeat
// themselves, so they compress well. A temporary file would put Secrets on a disk.
package spool

import (
	"bytes"
	"iter"

	"github.com/klauspost/compress/s2"
)

// blockSize is large enough for records to share their text, and small enough
// that reading a single record stays quick.
const blockSize = 256 << 10

// Spool is a list of records. The zero value is empty. It is not safe for concurrent use.
type Spool struct {
	records []place
	blocks  [][]byte
	// pending is the last block, which is not compressed yet.
	pending []byte
	// cached is the content of the block that was read last.
	cached      []byte
	cachedBlock uint32
}

type place struct{ block, start, end uint32 }

// Add copies a record of less than 4 GiB to the end, and returns its position.
func (s *Spool) Add(record []byte) int {
	start := len(s.pending)
	s.pending = append(s.pending, record...)
	s.records = append(s.records, place{uint32(len(s.blocks)), uint32(start), uint32(len(s.pending))}) //nolint:gosec // See the limit above.
	if len(s.pending) >= blockSize {
		s.blocks = append(s.blocks, bytes.Clone(s2.Encode(nil, s.pending)))
		s.pending = make([]byte, 0, cap(s.pending))
	}
	return len(s.records) - 1
}

// Len counts the records.
func (s *Spool) Len() int { return len(s.records) }

// At returns a record, which the caller must not change.
func (s *Spool) At(position int) []byte {
	p := s.records[position]
	if int(p.block) == len(s.blocks) {
		return s.pending[p.start:p.end:p.end]
	}
	if s.cached == nil || s.cachedBlock != p.block {
		s.cached, _ = s2.Decode(nil, s.blocks[p.block]) // Add encoded it
		s.cachedBlock = p.block
	}
	return s.cached[p.start:p.end:p.end]
}

// All returns the records in order, with their positions.
func (s *Spool) All() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i := range s.records {
			if !yield(i, s.At(i)) {
				return
			}
		}
	}
}
