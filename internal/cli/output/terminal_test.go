package output

import "testing"

func TestPrintable(t *testing.T) {
	const text = "é\x1b[2J\r\n\t\u009b\u202e"
	if got, want := Printable(text), `é\x1b[2J\r\n\t\u009b\u202e`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := PrintableLines(text), `é\x1b[2J\r`+"\n\t"+`\u009b\u202e`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
