package policycache

import (
	"testing"
	"time"
)

func TestPauseAfter(t *testing.T) {
	tests := []struct {
		name        string
		build, want time.Duration
	}{
		{"a quick build", time.Millisecond, 9 * time.Millisecond},
		{"a slow build", 200 * time.Millisecond, 1800 * time.Millisecond},
		{"a stalled process", time.Minute, 2 * time.Second},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := pauseAfter(tt.build); got != tt.want {
				t.Errorf("pauseAfter(%v) = %v, want %v", tt.build, got, tt.want)
			}
		})
	}
}
