package memory

import "testing"

func TestTenantsLeaveHalfOfTheBytesOfTheSlots(t *testing.T) {
	slots := NewSlots(100)
	shop, bank, wide := slots.Claim("shop", true), slots.Claim("bank", true), slots.Claim("wide", false)
	for i, step := range []struct {
		claim *Claim
		bytes int64
		fits  bool
	}{
		{shop, 51, false},
		{shop, 40, true},
		{bank, 11, false},
		{bank, 10, true},
		{wide, 50, true},
		{wide, 51, false},
		{shop, 0, true},
		{wide, 90, true},
		{shop, 1, false},
	} {
		if fits := step.claim.Resize(step.bytes); fits != step.fits {
			t.Fatalf("step %d: %d bytes fit: %t", i, step.bytes, fits)
		}
	}
}
