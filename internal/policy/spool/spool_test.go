package spool

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestRecordsComeBackInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s Spool
	var added [][]byte
	for i := range 300 {
		sizes := []int{0, 1, 5000, blockSize / 3, blockSize + 1}
		record := bytes.Repeat([]byte{byte(i)}, sizes[random.IntN(len(sizes))])
		added = append(added, record)
		if position := s.Add(record); position != i {
			t.Fatalf("record %d has the position %d", i, position)
		}
		if earlier := random.IntN(s.Len()); !bytes.Equal(s.At(earlier), added[earlier]) {
			t.Fatalf("record %d differs after %d were added", earlier, i+1)
		}
	}
	for i, record := range s.All() {
		if !bytes.Equal(record, added[i]) {
			t.Errorf("record %d differs", i)
		}
	}
}
