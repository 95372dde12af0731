package cleanup

import (
	"testing"
	"time"
)

// The manual promises ten seconds. TestTTLLabel in test/e2e shows that the readings take effect.
func TestRightsAreReadTwiceWithinTenSecondsOfAChange(t *testing.T) {
	if second := grantsPause + grantsRecheck; second >= 10*time.Second {
		t.Errorf("the second reading comes after %s", second)
	}
}
