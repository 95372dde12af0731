package clip

import "testing"

func TestClip(t *testing.T) {
	for _, test := range []struct{ message, after, within string }{
		{"", "", ""},
		{"1234567", "1234567", "1234567"},
		{"12345678", "1234567...", "1234..."},
		{"€€€", "€€...", "€..."},
	} {
		if got := After(test.message, 7); got != test.after {
			t.Errorf("After(%q, 7) = %q, want %q", test.message, got, test.after)
		}
		if got := Within(test.message, 7); got != test.within {
			t.Errorf("Within(%q, 7) = %q, want %q", test.message, got, test.within)
		}
	}
}
