package numeric

import (
	"strings"
	"testing"
)

func TestReadings(t *testing.T) {
	type readings struct{ duration, quantity, version bool }
	for text, want := range map[string]readings{
		"":                       {},
		"Gi":                     {},
		"0":                      {duration: true, quantity: true},
		"-5m":                    {duration: true, quantity: true},
		"1h30m":                  {duration: true},
		".5Gi":                   {quantity: true},
		"1e+0009":                {quantity: true},
		"1e999999999":            {},
		"1.2.3":                  {version: true},
		strings.Repeat("9", 256): {quantity: true},
		strings.Repeat("9", 257): {},
	} {
		var got readings
		_, got.duration = Duration(text)
		_, got.quantity = Quantity(text)
		_, got.version = Version(text)
		if got != want {
			t.Errorf("%.20q: got %+v, want %+v", text, got, want)
		}
	}
}
